"""A real station, a real Mosquitto, and its own command-line client as the historian."""

import json
import subprocess
from contextlib import closing

import pytest

from inline.config.folder import StationFolder
from inline.config.mqtt import MqttConfig
from inline.connect.mqtt.broker import BrokerError, Connection, Message, tls_context
from inline.connect.mqtt.messages import Messages
from inline.connect.mqtt.sender import ALARM_AFTER_S, MqttSender
from inline.domain.section import checked
from inline.errors import UserError
from tests.broker import Broker
from tests.hand_fed import hand_fed
from tests.support import code_blocks, eventually, page
from tests.toy_line.line import Plc


class Historian:
    """Its session lasts, so the broker keeps what comes while it is away."""

    def __init__(self, broker, file):
        self._command, self._file = broker.client("-c", "-i", "historian", "-t", "inline/#", "-v"), file
        subprocess.run([*self._command, "-E"], check=True)

    def __enter__(self):
        with self._file.open("a") as output:
            self._process = subprocess.Popen(self._command, stdout=output)
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()

    def heard(self, topic):
        """Each message once, in the order of its first arrival."""
        lines = (line.partition(" ") for line in self._file.read_text().split("\n")[:-1])
        by_id = {}
        for body in (json.loads(text) for name, _, text in lines if name == f"inline/toy-line/{topic}"):
            assert by_id.setdefault(body["message_id"], body) == body
        return list(by_id.values())


@pytest.fixture
def broker(tmp_path):
    with closing(Broker(tmp_path)) as broker:
        broker.start()
        yield broker


def test_every_result_arrives_in_order_whatever_stops(toy, broker, tmp_path):
    toy.add_table(broker.table())
    historian = Historian(broker, tmp_path / "heard")
    toy.start()

    def boxes(count):
        before = toy.server.get("status")["latest_seq"] or 0
        for _ in range(count):
            toy.send_box()
        toy.server.results(count, after=before)

    with historian:
        boxes(15)
        eventually(lambda: historian.heard("results"))
        status = eventually(lambda: (status := broker.status()).get("state") == "operational" and status)
        assert (status["online"], status["release"]) == (True, toy.server.get("status")["release"])
        broker.close()
    boxes(35)
    toy.server.kill()  # its alarm is raised, and its passes are withheld, while the broker is still away
    toy.start()
    with closing(Plc(toy.modbus_port)) as plc:
        withheld_seqs = [seq for seq, withheld in (plc.take("seq", "withheld") for _ in range(3)) if withheld]
    boxes(5)
    broker.start()
    boxes(5)

    stored = toy.server.results(60)
    with historian:
        eventually(lambda: len(historian.heard("results")) == len(stored) and len(historian.heard("withheld")) == 3)
        assert historian.heard("results") == [
            {"message_id": f"inline/toy-line/result/{own['seq']}/{own['time']}"} | own for own in stored
        ]
        assert [message["seq"] for message in historian.heard("withheld")] == withheld_seqs == [1, 2, 3]
        eventually(lambda: any("was killed" in message["alarm"]["cause"] for message in historian.heard("alarms")))
    documented = [json.loads(block).keys() for block in code_blocks(page("integrate/mqtt.md"), "json")]
    assert documented == [status.keys(), historian.heard("alarms")[0].keys(), historian.heard("withheld")[0].keys()]

    assert broker.status()["online"]
    toy.server.kill()
    eventually(lambda: broker.status() == {"online": False, "name": "Toy line"})


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"password": "wrong"}, "refused the connection"),
        ({"password": "wrong", "version": "3.1.1"}, "refused the connection"),
        ({"ca_certificate": None, "tls": True}, "certificate is not trusted"),
        ({"ca_certificate": None}, "it may want TLS|reset by peer"),
        ({"username": "stranger"}, "refused a message on inline/a: Not authorized"),
    ],
)
def test_what_the_broker_refuses_is_named(broker, tmp_path, keys, words):
    config, folder = MqttConfig(**broker.keys(**keys)), StationFolder(tmp_path)
    with (
        pytest.raises(BrokerError, match=words),
        closing(Connection(config, tls_context(folder, config))) as connection,
    ):
        connection.send([Message("inline/a", {})])


def test_a_refused_topic_holds_up_no_other_and_a_restore_names_what_was_never_sent(toy, broker, tmp_path):
    toy.add_table(broker.table(username="no-alarms"))
    with Historian(broker, tmp_path / "heard") as historian:
        toy.start()
        with toy.locked_database():
            toy.send_box()
            eventually(lambda: "refused a message on inline/toy-line/alarms" in toy.server.log)
        toy.server.results(1)
        toy.box()
        eventually(lambda: len(historian.heard("results")) == 2)
    toy.inline("backup", toy.folder.path, "-o", tmp_path / "backup")
    broker.close()
    toy.box(), toy.box()
    toy.stop()
    assert "never had results 3 to 4" in toy.inline("restore", tmp_path / "backup", toy.folder.path).stderr


def test_a_broker_that_stays_away_is_an_alarm(folder, broker):
    broker.close()
    with hand_fed(folder) as line:
        messages = Messages.of(line.station.config, "live")
        sender = MqttSender(folder, MqttConfig(**broker.keys()), messages, line.store, line.clock)
        with sender.running(line.station):
            assert sender.causes() == {}
            cause = eventually(lambda: line.clock.advance(ALARM_AFTER_S) or sender.causes())["mqtt"]
            assert "Connection refused" in cause.cause
            broker.start()
            eventually(lambda: not sender.causes())


def test_tls_is_on_beyond_this_machine_and_no_mistake_shows_the_password():
    assert [MqttConfig(host=host).broker_port for host in ("broker.example", "localhost", "::1")] == [8883, 1883, 1883]
    with pytest.raises(UserError) as refusal:
        checked(MqttConfig, {"host": "a", "username": "b", "password": 12345}, "station.toml")
    assert "12345" not in str(refusal.value)
