"""Posts alarms to a URL, on a thread of its own."""

import json
import logging
import queue
import threading
import urllib.request
from http.client import HTTPException

from inline.domain.alarm import ShownAlarm
from inline.domain.result import Origin

log = logging.getLogger(__name__)

MOST_WAITING = 200
TIMEOUT_S = 5
WAITS_S = (0, 1, 2, 5, 15, 60, 300)  # before each try


class Webhook:
    """Without a URL it does nothing."""

    def __init__(self, url: str | None, station_name: str, origin: Origin) -> None:
        self._url = url
        self._sender = {"station": station_name, "origin": origin}
        self._waiting: queue.Queue[ShownAlarm] = queue.Queue(MOST_WAITING)
        self._stopping = threading.Event()
        self.dropped = 0
        if url:
            threading.Thread(target=self._run, args=(url,), name="webhook", daemon=True).start()

    def send(self, alarm: ShownAlarm) -> None:
        if self._url:
            try:
                self._waiting.put_nowait(alarm)
            except queue.Full:
                self.dropped += 1

    def close(self) -> None:
        self._stopping.set()

    def _run(self, url: str) -> None:
        while not self._stopping.is_set():
            body = json.dumps(self._sender | {"alarm": self._waiting.get().to_json()})
            if not self._post(urllib.request.Request(url, body.encode(), {"Content-Type": "application/json"})):
                self.dropped += 1

    def _post(self, request: urllib.request.Request) -> bool:
        for wait_s in WAITS_S:
            if self._stopping.wait(wait_s):
                break
            try:
                urllib.request.urlopen(request, timeout=TIMEOUT_S).close()
                return True
            except (OSError, HTTPException) as error:
                log.warning("the webhook failed: %s", type(error).__name__)  # the URL may hold a secret
        return False
