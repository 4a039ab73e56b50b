"""The webhook, against a server on loopback."""

import base64
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

from inline.connect.webhook import Webhook
from inline.domain.alarm import ShownAlarm
from tests.support import eventually

FOG = ShownAlarm(
    id=1, key="fog", kind="instrument", priority="low", cause="Fog", action="Wipe.", raised_at="", state="returned"
)


def test_the_webhook_tries_again(store):
    bodies = []

    class Flaky(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if len(bodies) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Flaky) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Webhook(f"http://127.0.0.1:{server.server_port}/", "A", "live", store).send(FOG)
        eventually(lambda: len(bodies) == 2)
        server.shutdown()
    assert bodies[1] == {"station": "A", "origin": "live", "alarm": FOG.to_json()}


def test_a_name_and_a_password_in_the_url_sign_the_post(store):
    credentials = []

    class Guarded(BaseHTTPRequestHandler):
        def do_POST(self):
            credentials.append(base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Guarded) as server:
        url = f"http://ann:p%40ss@127.0.0.1:{server.server_port}/"
        with closing(Webhook(url, "A", "live", store)) as webhook:
            webhook.send(FOG)
            server.handle_request()
    assert credentials == [b"ann:p@ss"]


def test_a_post_that_is_refused_for_what_it_is_does_not_hold_up_the_next(store, monkeypatch):
    monkeypatch.setattr("inline.connect.webhook.RETRIES_S", (0,))
    taken = []

    class Choosy(BaseHTTPRequestHandler):
        def do_POST(self):
            number = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alarm"]["id"]
            taken.append(number)
            self.send_response(400 if number == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Choosy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with closing(Webhook(f"http://127.0.0.1:{server.server_port}/", "A", "live", store)) as webhook:
            for number in (1, 2):
                webhook.send(FOG.model_copy(update={"id": number}))
            eventually(lambda: 2 in taken)
        server.shutdown()
    assert (taken, webhook.dropped) == ([*7 * [1], 2], 1)
