"""OPC UA, from clients in other processes than the station's."""

import asyncio
import json
import queue
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from asyncua import Client, ua

from inline.connect.opcua.sessions import MOST_READERS
from inline.connect.plc.fields import OUTPUTS
from tests.support import ROOT, code_blocks, eventually, page, program, run
from tests.toy_line.line import PASS, REJECT, ToyLine
from tests.toy_line.plugins import Kind
from tests.toy_line.transports import node, opcua_client

PASSWORD = "a long enough password"
LOST_SOURCE = ua.StatusCodes.BadCommunicationError


@pytest.fixture(scope="module")
def line(toy_kit, tmp_path_factory):
    with closing(ToyLine(toy_kit, tmp_path_factory.mktemp("opcua"))) as toy:
        toy.configure("plc", 'acknowledge = "opcua"')
        toy.add_table("[plc.opcua]\nport = 0")
        toy.plc_token, toy.viewer_token = toy.token_for("plc", "plc"), toy.token_for("scada", "viewer")
        yield toy.start()


class Heard(queue.Queue):
    def datachange_notification(self, node, value, data):
        self.put(value)

    def event_notification(self, event):
        self.put(event)

    async def next(self, condition):
        while not condition(heard := await asyncio.to_thread(self.get, timeout=60)):
            pass
        return heard


def box_with_an_id(line, kind=Kind.lean):
    line.server.http.post("/api/v1/plc", json={"part_id": len(line.taken) + 1}).raise_for_status()
    return line.box(kind)


async def subscribed(client):
    return (heard := Heard()), await client.create_subscription(10, heard)


def test_a_plc_reads_subscribes_and_acknowledges(line):
    async def session():
        client = await opcua_client(line, "plc", line.plc_token)
        blocks, of_blocks = await subscribed(client)
        await of_blocks.subscribe_data_change(node(client, "Handshake.Block"))
        events, of_events = await subscribed(client)
        await of_events.subscribe_events(client.nodes.server, node(client, "ResultEventType"))
        assert await node(client, "Station.State").read_value() == "Operational"
        with pytest.raises(ua.uaerrors.BadNoData):
            await node(client, "Handshake.Measurements.fat_pct").read_value()

        await client.write_values([node(client, "Inputs.part_id"), node(client, "Inputs.weight_g")], [70_000, 21_500])
        stored = line.box()
        block = dict(zip(OUTPUTS, await blocks.next(lambda values: values[list(OUTPUTS).index("seq")]), strict=True))
        assert (block["seq"], block["part_id"], block["verdict"], stored["weight_kg"]) == (
            stored["seq"],
            70_000,
            PASS,
            21.5,
        )
        event = await events.next(bool)
        assert (event.Verdict, event.PartId, json.loads(event.Json)) == ("pass", "70000", stored)
        assert await node(client, "Handshake.Block").read_array_dimensions() == [len(OUTPUTS)]
        fat = node(client, "LatestResult.Measurements.fat_pct")
        assert await fat.read_type_definition() == ua.NodeId(ua.ObjectIds.AnalogUnitType)
        unit = await (await fat.get_child("0:EngineeringUnits")).read_value()
        assert (await fat.read_value(), unit.DisplayName.Text, unit.UnitId) == (10, "%", 20529)
        await node(client, "Inputs.acknowledge").write_value(block["seq"])
        assert await client.read_values([node(client, f"Handshake.{name}") for name in ("seq", "refusals")]) == [0, 0]
        await client.disconnect()

    asyncio.run(session())


def test_so_does_a_client_of_another_stack(line, tmp_path):
    if not (ROOT / "node_modules" / "node-opcua-client").exists():
        pytest.skip("node-opcua is not installed: run `npm ci`")
    script = Path(__file__).parents[1] / "toy_line" / "opcua_client.mjs"
    command = [program("node"), script, str(line.opcua_port), "plc", line.plc_token, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as client:
        try:
            seen = (json.loads(text.removeprefix("seen ")) for text in client.stdout if text.startswith("seen "))
            assert next(seen) == {"state": "Operational"}
            stored = box_with_an_id(line, Kind.fat)
            of_the_box = {"seq": stored["seq"], "partId": int(stored["part_id"]), "verdict": REJECT, "event": "reject"}
            assert next(seen) == of_the_box | {"fat": 30, "unit": "%", "written": "Good", "after": 0}
            assert client.wait(60) == 0
        finally:
            client.kill()


def test_the_manual_s_client_reads_the_state(line, tmp_path):
    [example] = code_blocks(page("integrate/opcua.md"), "python")
    shutil.copy(line.folder.opcua_certificate, tmp_path)
    environment = {"STATION_URL": f"opc.tcp://127.0.0.1:{line.opcua_port}", "STATION_PASSWORD": line.viewer_token}
    printed = subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path, env=environment, text=True)
    assert printed == "Operational\n"


def test_only_the_plc_s_role_writes_and_only_whole_requests(line):
    async def session():
        viewer, plc = (
            await opcua_client(line, "scada", line.viewer_token),
            await opcua_client(line, "plc", line.plc_token),
        )
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            await node(viewer, "Inputs.halt").write_value(1)
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            await viewer.nodes.objects.add_object(2, "mine")
        rights = [await node(client, "Inputs.halt").get_user_access_level() for client in (viewer, plc)]
        assert [ua.AccessLevel.CurrentWrite in own for own in rights] == [False, True]
        for path, value, refusal in (
            ("Handshake.verdict", 1, "BadNotWritable"),
            ("Inputs.nothing", 1, "BadNodeIdUnknown"),
            ("Inputs.part_id", ua.DataValue(7, StatusCode=ua.StatusCode(LOST_SOURCE)), "BadWriteNotSupported"),
            ("Inputs.part_id", -1, "BadOutOfRange"),
            ("Inputs.part_id", 1.5, "BadTypeMismatch"),
        ):
            statuses = await plc.write_values([node(plc, "Inputs.halt"), node(plc, path)], [1, value], False)
            assert [status.name for status in statuses] == ["BadOperationAbandoned", refusal]
        assert await node(plc, "Inputs.halt").read_value() == 0

        _, subscription = await subscribed(plc)
        await subscription.unsubscribe(await subscription.subscribe_data_change(node(plc, "Handshake.verdict")))
        seq = box_with_an_id(line)["seq"]
        while await node(viewer, "Handshake.seq").read_value() != seq:
            await asyncio.sleep(0.05)
        assert await node(viewer, "Handshake.verdict").read_value() == PASS
        await node(plc, "Inputs.acknowledge").write_value(seq)  # neither that nor an ended watch counts as told
        fields = [node(plc, f"Handshake.{name}") for name in ("seq", "refused", "verdict")]
        assert await plc.read_values(fields) == [seq, 1, PASS]
        await node(plc, "Inputs.acknowledge").write_value(seq)
        assert await node(plc, "Handshake.seq").read_value() == 0
        await asyncio.gather(viewer.disconnect(), plc.disconnect())

    asyncio.run(session())


def test_a_subscriber_that_is_cut_off_is_told_no_more_verdicts(line):
    async def is_taken_unread(plc, seq):
        await asyncio.sleep(0.3)
        await node(plc, "Inputs.acknowledge").write_value(seq)
        return await node(plc, "Handshake.seq").read_value() != seq

    async def session():
        lost, plc = [await opcua_client(line, "plc", line.plc_token) for _ in range(2)]
        blocks, subscription = await subscribed(lost)
        await subscription.subscribe_data_change(node(lost, "Handshake.Block"))
        await blocks.next(bool)
        lost.disconnect_socket()
        async with asyncio.timeout(50):  # its session would last ten minutes
            while await is_taken_unread(plc, seq := box_with_an_id(line)["seq"]):
                pass
        for _ in range(5):
            assert not await is_taken_unread(plc, seq)
        await node(plc, "Handshake.verdict").read_value()
        assert await is_taken_unread(plc, seq)
        await plc.disconnect()

    asyncio.run(session())


def test_nobody_gets_in_without_an_account_and_encryption(line):
    async def session():
        for name, secret in ((None, None), ("plc", "wrong"), ("plc", line.viewer_token)):
            with pytest.raises(ua.UaStatusCodeError, match=r"BadUserAccessDenied|BadIdentityTokenRejected"):
                await opcua_client(line, name, secret)
        client = await opcua_client(line, "scada", line.viewer_token)
        endpoints = await client.get_endpoints()
        assert {endpoint.SecurityMode for endpoint in endpoints} == {ua.MessageSecurityMode.SignAndEncrypt}
        await client.disconnect()

        # A client that pays no heed to the endpoints, and sends the right token over an open channel.
        client = Client(f"opc.tcp://127.0.0.1:{line.opcua_port}", timeout=60)
        await client.connect_sessionless()
        created = await client.uaclient.create_session(ua.CreateSessionParameters(ClientNonce=bytes(32)))
        assert len(created.AuthenticationToken.Identifier) == 32  # and not the next number
        token = ua.UserNameIdentityToken("username", "plc", line.plc_token.encode())
        with pytest.raises(ua.uaerrors.BadSecurityModeRejected):
            await client.uaclient.activate_session(ua.ActivateSessionParameters(UserIdentityToken=token))
        client.disconnect_socket()

    asyncio.run(session())
    assert "a sign-in as 'plc' from 127.0.0.1 failed" in line.server.log


def test_a_password_signs_in_until_its_account_is_revoked_and_alarms_are_events(line):
    run("users", line.folder.path, "--add", "bob", "--role", "engineer", typed=f"{PASSWORD}\n{PASSWORD}\n")

    async def session():
        client = await opcua_client(line, "bob", PASSWORD)
        events, subscription = await subscribed(client)
        await subscription.subscribe_events(node(client, "Station"), node(client, "AlarmEventType"))
        with line.locked_database():
            line.send_box()
            event = await events.next(lambda event: "cannot be stored" in event.Message.Text)
        assert (event.AlarmState, event.Severity) == ("unacknowledged", 800)
        run("users", line.folder.path, "--revoke", "bob")
        with pytest.raises(ua.UaStatusCodeError):
            await node(client, "Inputs.halt").write_value(1)
        client.disconnect_socket()

    asyncio.run(session())


def test_a_server_that_hangs_delays_no_verdict_and_is_replaced(line):
    eventually(lambda: not line.fault_codes())
    [server] = psutil.Process(line.server.process.pid).children()
    server.suspend()
    assert [line.box()["measurements"]["fat_pct"] for _ in range(3)] == [10, 10, 10]
    line.alarm("OPC UA server is down")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", line.opcua_port)) == 0

    async def latest_seq():
        client = await opcua_client(line, "scada", line.viewer_token)
        seq = await node(client, "LatestResult.Seq").read_value()
        await client.disconnect()
        return seq

    eventually(lambda: "is started again" in line.server.log and listens())
    assert asyncio.run(latest_seq()) == line.server.get("status")["latest_seq"]
    [server] = psutil.Process(line.server.process.pid).children()
    line.server.kill()
    eventually(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


def test_a_port_in_use_is_named_and_a_station_that_is_opened_up_lets_many_read_and_only_the_plc_write(toy):
    toy.configure("plc", 'acknowledge = "opcua"')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        toy.add_table(f"[plc.opcua]\nport = {taken.getsockname()[1]}\nunencrypted = true\nanonymous_read = true")
        assert (
            "choose another with `plc.opcua.port`" in toy.inline("serve", toy.folder.path, "--port", 0, status=1).stderr
        )
    toy.start()

    async def session():
        client = await opcua_client(toy, encrypted=False)
        assert await node(client, "Station.Name").read_value() == "Toy line"
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            await node(client, "Inputs.halt").write_value(1)
        readers = [client, *[await opcua_client(toy, encrypted=False) for _ in range(MOST_READERS - 1)]]
        with pytest.raises(ua.uaerrors.BadTooManySessions):
            await opcua_client(toy, encrypted=False)
        plc = await opcua_client(toy, "plc", toy.token_for("plc", "plc"))
        await node(plc, "Inputs.belt_running").write_value(True)
        await asyncio.gather(*(own.disconnect() for own in (*readers, plc)))

    asyncio.run(session())
