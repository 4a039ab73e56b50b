import pytest
from fastapi.testclient import TestClient

from inline.web.app import create_app
from tests.support import bearer, edit, run, running, token_for

ROLES = ("viewer", "operator", "quality", "plc", "engineer")
OPERATORS = ("/alarms/", "/lab-", "/simulation", "/decision", "/checks", "/studies", "/guide")
OF_QUALITY = ("/correction", "/release")
CONTROLLERS = ("/trigger", "/running", "/parts", "/weights", "/belt", "/halt", "/resume")


@pytest.fixture
def app(folder):
    config = folder.read_config().changed(trigger={"source": "software"})
    with running(folder, config) as line:
        yield create_app(line.service)


def client(app, address="127.0.0.1", **options):
    return TestClient(app, base_url="http://localhost:8000", client=(address, 1), **options)


def test_every_changing_route_refuses_a_missing_or_weak_credential(app, folder):
    http, tokens = client(app), {role: token_for(folder, role) for role in ROLES}
    routes = [
        (method, path)
        for path, methods in app.openapi()["paths"].items()
        for method in methods
        if method != "get" and path != "/api/v1/session"
    ]
    assert len(routes) > 15
    for method, path in routes:
        url = path.format_map(dict.fromkeys(("seq", "number", "sample_id", "name", "sample"), "1"))
        allowed = {"engineer"}
        if any(word in path for word in OPERATORS) or path.endswith((*CONTROLLERS, "/holds")):
            allowed |= {"operator", "quality"}
        allowed |= {"quality"} if path.endswith(OF_QUALITY) else set()
        allowed |= {"plc"} if "/plc" in path or path.endswith(CONTROLLERS) else set()
        for token in (None, "made-up"):
            assert http.request(method, url, headers=bearer(token)).status_code == 401, path
        for role in set(ROLES) - allowed:
            assert http.request(method, url, headers=bearer(tokens[role])).status_code == 403, (path, role)


def test_beyond_loopback_reading_needs_a_credential(app, folder):
    far, token = client(app, "192.0.2.7"), token_for(folder, "viewer")
    for path, methods in app.openapi()["paths"].items():
        if "get" in methods and path not in ("/healthz", "/api/v1/session"):
            assert far.get(path.replace("{", "").replace("}", "")).status_code == 401, path
    assert far.get("/api/v1/status", headers=bearer(token)).status_code == 200
    run("users", folder.path, "--revoke", "viewer")
    assert far.get("/api/v1/status", headers=bearer(token)).status_code == 401


def test_a_listed_client_may_read_but_not_act(folder):
    edit(folder.config, "[web]", '[web]\nreaders = ["192.0.2.0/28"]')
    with running(folder) as line:
        app = create_app(line.service)
        assert [client(app, f"192.0.2.{n}").get("/metrics").status_code for n in (7, 99)] == [200, 401]
        assert client(app, "192.0.2.7").post("/api/v1/halt").status_code == 401


def test_passwords_sessions_and_the_limit_on_attempts(app, folder):
    app.state.service.store.accounts.add("ann", "operator", "a long password", "test")
    http, right = client(app), {"name": "ann", "password": "a long password"}
    assert "httponly" in http.post("/api/v1/session", json=right).headers["set-cookie"].lower()
    assert http.put("/api/v1/running", json={"product": "Ribs"}).status_code == 204
    assert http.get("/api/v1/changes").json()["changes"][0]["who"] == "ann"
    assert http.post("/api/v1/halt", headers={"Origin": "http://localhost:9999"}).status_code == 403
    http.delete("/api/v1/session")
    assert http.post("/api/v1/halt").status_code == 401
    statuses = [http.post("/api/v1/session", json=right | {"password": "guess"}).status_code for _ in range(6)]
    assert statuses == [*5 * [401], 429]
    assert not any(b"a long password" in path.read_bytes() for path in folder.path.glob("results.db*"))


def test_other_sites_and_large_bodies_are_refused(app):
    http = client(app)
    assert http.get("/api/v1/status", headers={"Host": "rebound.example:8000"}).status_code == 421
    assert http.get("/api/v1/status", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert http.post("/api/v1/session", content=b"x" * 70_000).status_code == 413
    assert http.post("/api/v1/session", content=iter([b"x" * 70_000])).status_code == 413
    assert "frame-ancestors 'none'" in http.get("/").headers["content-security-policy"]
