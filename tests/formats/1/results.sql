BEGIN TRANSACTION;
CREATE TABLE accounts (name TEXT PRIMARY KEY, role TEXT NOT NULL, password TEXT, token TEXT UNIQUE);
INSERT INTO "accounts" VALUES('ann','operator','03dde451c0f41453dd1b9310c10f7924$5096a01fc0f4c27e775a440037ec216cc2992d7eeb3a3adce740455bd813279640dbd3352adea2ccb505c63b175f6b3d49b3a29d0d6086a60e00cfe7778e3e94',NULL);
CREATE TABLE alarms (id INTEGER PRIMARY KEY AUTOINCREMENT, closed INTEGER NOT NULL, json TEXT NOT NULL);
CREATE TABLE changes (id INTEGER PRIMARY KEY, time TEXT, who TEXT, subject TEXT, old TEXT, new TEXT);
INSERT INTO "changes" VALUES(1,'2026-12-31T08:34:52.124Z','test','account ann','null','"operator"');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('origin','"simulated"');
INSERT INTO "facts" VALUES('calibration ebecf8f537490db0','"2026-12-31T08:34:51.748Z"');
CREATE TABLE lab_samples (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        seq INTEGER NOT NULL UNIQUE,
        bucket TEXT,
        lab_values TEXT NOT NULL DEFAULT '{}'
    );
CREATE TABLE limits (id TEXT PRIMARY KEY, json TEXT NOT NULL);
INSERT INTO "limits" VALUES('8fb627167ec9a652','{"limits":{"all":{"measure_only":false,"fat_pct":{"max":50.0}}}}');
CREATE TABLE notes (seq INTEGER PRIMARY KEY, weight_kg REAL, decision TEXT);
CREATE TABLE results (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused, even after a deletion
        time TEXT NOT NULL,
        verdict TEXT NOT NULL,
        product TEXT,
        lot TEXT,
        part_id TEXT,
        json TEXT NOT NULL
    );
INSERT INTO "results" VALUES(1,'2026-12-31T08:34:51.750Z','pass',NULL,NULL,NULL,'{"time": "2026-12-31T08:34:51.750Z", "source": "Format 1", "origin": "simulated", "part_id": null, "expected_product": null, "lot": null, "weight_kg": null, "verdict": "pass", "reason": "within limits", "reason_code": "within_limits", "label": null, "measurements": {"meat_pct": 61.8947, "fat_pct": 38.1053, "unknown_pct": 0.0, "foreign_mm2": 0.0}, "steady": true, "latency_ms": 39, "calibration": "ebecf8f537490db0", "models": {"meat": "5616237659df909e"}, "limits": "8fb627167ec9a652"}');
CREATE TABLE sessions (hash TEXT PRIMARY KEY, name TEXT NOT NULL, expires TEXT NOT NULL);
CREATE INDEX results_by_time ON results (time);
CREATE INDEX results_by_product ON results (product);
CREATE INDEX results_by_verdict ON results (verdict);
CREATE INDEX results_by_lot ON results (lot) WHERE lot IS NOT NULL;
CREATE INDEX results_by_part_id ON results (part_id) WHERE part_id IS NOT NULL;
CREATE TRIGGER changes_stay BEFORE UPDATE ON changes BEGIN SELECT raise(ABORT, 'append only'); END;
CREATE TRIGGER changes_last BEFORE DELETE ON changes BEGIN SELECT raise(ABORT, 'append only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('results',1);
COMMIT;
PRAGMA user_version = 1;
