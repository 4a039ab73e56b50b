"""Named accounts with a password or a token, and their sessions. Only hashes are stored."""

import hashlib
import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, NamedTuple

from inline.domain.clock import Clock, stamp
from inline.errors import UserError
from inline.store.changes import ChangeLog
from inline.store.database import Database

Role = Literal["viewer", "operator", "quality", "plc", "engineer"]
HANDSHAKE_ROLES: tuple[Role, ...] = ("plc", "engineer")

SESSION_HOURS = 12
LEAST_PASSWORD = 10


@dataclass(frozen=True)
class Account:
    name: str
    role: Role


def _token_hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()  # random and long, so a fast hash is enough


def _password_hash(password: str, salt: str) -> str:
    digest = hashlib.scrypt(password.encode(errors="replace"), salt=salt.encode(), n=2**14, r=8, p=5)
    return f"{salt}${digest.hex()}"


class AccountRow(NamedTuple):
    name: str
    role: Role
    password_hash: str | None
    token_hash: str | None


class Accounts:
    def __init__(self, database: Database, changes: ChangeLog, clock: Clock) -> None:
        self._database = database
        self._changes = changes
        self._clock = clock

    def add(self, name: str, role: Role, password: str | None, who: str) -> str | None:
        """Makes or replaces an account. Without a password it gets a token, which is returned this once."""
        if not (0 < len(name) <= 100 and name.isprintable() and name == name.strip()):
            raise UserError(f"{name!r} is no name for an account. Use up to 100 ordinary characters.")
        if password is not None and len(password) < LEAST_PASSWORD:
            raise UserError(f"A password needs {LEAST_PASSWORD} characters or more.")
        token = secrets.token_urlsafe(24) if password is None else None
        password_hash = _password_hash(password, secrets.token_hex(16)) if password else None
        token_hash = _token_hash(token) if token else None
        with self._database.writing() as db:
            old = db.execute("DELETE FROM accounts WHERE name = ? RETURNING role", (name,)).fetchone()
            db.execute("DELETE FROM sessions WHERE name = ?", (name,))
            db.execute("INSERT INTO accounts VALUES (?, ?, ?, ?)", (name, role, password_hash, token_hash))
            self._changes.add(who, f"account {name}", old[0] if old else None, role)
        return token

    def revoke(self, name: str, who: str) -> None:
        with self._database.writing() as db:
            if (old := db.execute("DELETE FROM accounts WHERE name = ? RETURNING role", (name,)).fetchone()) is None:
                raise UserError(f"There is no account {name!r}.")
            db.execute("DELETE FROM sessions WHERE name = ?", (name,))
            self._changes.add(who, f"account {name}", old[0], None)

    def listed(self) -> list[dict[str, str]]:
        rows = self._database.read(
            "SELECT name, role, iif(token IS NULL, 'password', 'token') FROM accounts ORDER BY name"
        )
        return [dict(zip(("name", "role", "signs in by"), row, strict=True)) for row in rows]

    def exists(self, name: str) -> bool:
        return bool(self._database.read("SELECT 1 FROM accounts WHERE name = ?", name))

    def replace_all(self, rows: Sequence[AccountRow]) -> None:
        """With those that `rows` gave, here or in another database. Everyone is signed out."""
        with self._database.writing() as db:
            db.execute("DELETE FROM sessions")
            db.execute("DELETE FROM accounts")
            db.executemany("INSERT INTO accounts VALUES (?, ?, ?, ?)", rows)

    def rows(self) -> list[AccountRow]:
        return [AccountRow(*row) for row in self._database.read("SELECT * FROM accounts")]

    def row_of(self, name: str) -> AccountRow | None:
        """It is another once the account has been replaced."""
        rows = self._database.read("SELECT * FROM accounts WHERE name = ?", name)
        return AccountRow(*rows[0]) if rows else None

    def by_token(self, token: str) -> Account | None:
        return self._one("SELECT name, role FROM accounts WHERE token = ?", _token_hash(token))

    def by_session(self, session: str) -> Account | None:
        query = "SELECT name, role FROM sessions JOIN accounts USING (name) WHERE hash = ? AND expires > ?"
        return self._one(query, _token_hash(session), self._clock.stamp())

    def by_password(self, name: str, password: str) -> Account | None:
        rows = self._database.read(
            "SELECT name, role, password FROM accounts WHERE name = ? AND password NOT NULL", name
        )
        stored = rows[0][2] if rows else "$"  # an unknown name takes as long to refuse
        matches = hmac.compare_digest(_password_hash(password, stored.split("$")[0]), stored)
        return Account(*rows[0][:2]) if matches else None

    def open_session(self, account: Account) -> str:
        session = secrets.token_urlsafe(24)
        expires = stamp(self._clock.now() + timedelta(hours=SESSION_HOURS))
        with self._database.writing() as db:
            db.execute("DELETE FROM sessions WHERE expires < ?", (self._clock.stamp(),))
            db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (_token_hash(session), account.name, expires))
        return session

    def close_session(self, session: str) -> None:
        with self._database.writing() as db:
            db.execute("DELETE FROM sessions WHERE hash = ?", (_token_hash(session),))

    def _one(self, query: str, *values: object) -> Account | None:
        return next((Account(*row) for row in self._database.read(query, *values)), None)
