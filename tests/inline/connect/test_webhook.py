"""The webhook, against a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from inline.connect.webhook import Webhook
from inline.domain.alarm import ShownAlarm
from tests.support import eventually


def test_the_webhook_tries_again(store):
    bodies = []
    alarm = ShownAlarm(
        id=1, key="fog", kind="instrument", priority="low", cause="Fog", action="Wipe.", raised_at="", state="returned"
    )

    class Flaky(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if len(bodies) == 1 else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Flaky) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        Webhook(f"http://127.0.0.1:{server.server_port}/", "A", "live", store).send(alarm)
        eventually(lambda: len(bodies) == 2)
        server.shutdown()
    assert bodies[1] == {"station": "A", "origin": "live", "alarm": alarm.to_json()}
