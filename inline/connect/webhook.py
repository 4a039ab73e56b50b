"""Posts alarms to a URL, in order and on a thread of its own. Those that wait are stored, and outlive a restart."""

import base64
import json
import logging
import threading
import urllib.request
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from inline.connect.outbox import Outbox
from inline.domain.alarm import ShownAlarm
from inline.domain.result import Origin
from inline.store import Store
from inline.store.state import WAITING_POSTS

log = logging.getLogger(__name__)

TIMEOUT_S = 5
RETRIES_S = (1, 2, 5, 15, 30, 60)  # the last one goes on for ever
NEVER_TAKEN = (400, 413, 422)  # statuses that blame the post itself, which must not hold up those behind it
TRIES_OF_A_REFUSED_POST = 7


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect, such as to a sign-in page, would turn the post into a GET that seems to succeed."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


class Webhook:
    """Without a URL it does nothing."""

    def __init__(self, url: str | None, station_name: str, origin: Origin, store: Store) -> None:
        self._url = url
        self._sender = {"station": station_name, "origin": origin}
        self._outbox = Outbox(store, WAITING_POSTS)
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(url,), name="webhook", daemon=True)
        self._refused = 0
        if url:
            self._thread.start()

    @property
    def dropped(self) -> int:
        return self._refused + self._outbox.pushed_out

    def send(self, alarm: ShownAlarm) -> None:
        if not self._url:
            return
        self._outbox.add(alarm)
        with self._changed:
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._stopping.set()
            self._changed.notify()
        if self._url:
            self._thread.join(1)  # a post that takes longer is sent again after the restart
            self._outbox.save()

    def _run(self, url: str) -> None:
        failures = 0  # of the post in hand
        while alarm := self._next():
            failure = self._post(url, alarm)
            failures = failures + 1 if failure else 0
            if failures == 1:
                log.warning("the webhook failed, and will be tried again: %s", failure)
            if isinstance(failure, int) and failure in NEVER_TAKEN and failures >= TRIES_OF_A_REFUSED_POST:
                log.error("the webhook refuses the post of alarm %d, with the status %d", alarm.id, failure)
                self._refused += 1
                failures = 0
            if failures:
                self._outbox.save()
                self._stopping.wait(RETRIES_S[min(failures, len(RETRIES_S)) - 1])
            else:
                self._outbox.forget(alarm)

    def _next(self) -> ShownAlarm | None:
        """Waits for one. None means stop."""
        with self._changed:
            self._changed.wait_for(lambda: self._outbox.oldest() or self._stopping.is_set())
            return None if self._stopping.is_set() else self._outbox.oldest()

    def _post(self, url: str, alarm: ShownAlarm) -> int | str | None:
        """If it failed, returns the status or the kind of error, but never the URL, which may hold a secret."""
        body = json.dumps(self._sender | {"alarm": alarm.to_json()}).encode()
        try:
            urllib.request.build_opener(_NoRedirects).open(_request(url, body), timeout=TIMEOUT_S).close()
        except HTTPError as error:
            return error.code
        except Exception as error:
            return type(getattr(error, "reason", error)).__name__
        return None


def _request(url: str, body: bytes) -> urllib.request.Request:
    """urllib would take a name and a password in the URL for a part of the host's name."""
    parts = urlsplit(url)
    headers = {"Content-Type": "application/json"}
    if parts.username is not None:
        credentials = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(credentials.encode()).decode()}"
    without_them = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    return urllib.request.Request(without_them.geturl(), body, headers)
