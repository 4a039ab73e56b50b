"""Posts alarms to a URL, on a thread of its own."""

import json
import logging
import queue
import threading
import urllib.request
from http.client import HTTPException
from typing import Any

log = logging.getLogger(__name__)

WAITING = 200
TIMEOUT_S = 5
RETRIES_S = (1, 2, 5, 15, 60, 300)


class Webhook:
    def __init__(self, url: str | None, station: dict[str, str]) -> None:
        self._url, self._station = url, station
        self._waiting: queue.Queue[dict[str, Any]] = queue.Queue(WAITING)
        self.stopping = threading.Event()
        self.dropped = 0
        if url:
            threading.Thread(target=self._run, args=(url,), name="webhook", daemon=True).start()

    def send(self, alarm: dict[str, Any]) -> None:
        try:
            if self._url:
                self._waiting.put_nowait(self._station | {"alarm": alarm})
        except queue.Full:
            self.dropped += 1

    def _run(self, url: str) -> None:
        while True:
            request = urllib.request.Request(
                url, json.dumps(self._waiting.get()).encode(), {"Content-Type": "application/json"}
            )
            for wait_s in (0, *RETRIES_S):
                if self.stopping.wait(wait_s):
                    return
                try:
                    urllib.request.urlopen(request, timeout=TIMEOUT_S).close()
                    break
                except (OSError, HTTPException) as error:
                    log.warning("the webhook failed: %s", type(error).__name__)  # the URL may hold a secret
            else:
                self.dropped += 1
