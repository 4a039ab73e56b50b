"""What /openapi.json tells programs."""

from fastapi.testclient import TestClient

from inline.cli.lines import line_of
from inline.domain.fault import FaultCode
from inline.domain.reasons import Reason
from inline.service import Line, running_service
from inline.web.app import create_app
from tests.hand_fed import hand_fed


def test_the_schema_has_every_field_of_a_result_and_of_the_status(folder, lean_box):
    with hand_fed(folder, lean_box) as line:
        line.box()
        http = TestClient(create_app(line.service), base_url="http://localhost", client=("127.0.0.1", 1))
        api = http.get("/openapi.json").json()
        schemas = api["components"]["schemas"]
        for route, name, optional in (
            ("results/latest", "Result", {"objects", "arrival", "only_for", "release"}),
            ("status", "Status", {"only_for"}),
        ):
            answer = api["paths"][f"/api/v1/{route}"]["get"]["responses"]["200"]["content"]["application/json"]
            assert answer["schema"] == {"$ref": f"#/components/schemas/{name}"}
            served = http.get(f"/api/v1/{route}").json()
            assert [key for key in served if key not in optional] == schemas[name]["required"]
            assert schemas[name]["properties"].keys() == served.keys() | optional
            assert all(field.keys() & {"type", "anyOf", "$ref"} for field in schemas[name]["properties"].values())
    assert (schemas["Reason"]["enum"], schemas["FaultCode"]["enum"]) == (list(Reason), list(FaultCode))
    assert schemas["ResultObject"]["required"] == ["outline", "class", "confidence"]


def test_only_a_simulated_line_has_switches(folder):
    line = line_of(folder, folder.read_config().changed(trigger={"source": "software"}))
    for tried, has_switches in ((line, True), (Line(line.hardware), False)):
        with running_service(tried) as service:
            assert ("/api/v1/simulation" in create_app(service).openapi()["paths"]) == has_switches
