"""Holds readers back for the moment in which a part is graded.

Python runs one thread at a time, and the grading hands over thousands of times a part. So even light requests add
up: those of ten dashboards make it half as slow again.
"""

import asyncio
import re
from collections.abc import Callable

from starlette.types import ASGIApp, Receive, Scope, Send

PATIENCE_S = 0.2  # a line that never rests must still be seen
WAIT_STEP_S = 0.025
CARRY_VERDICTS = re.compile(r"/api/v1/(plc|results(/\w+)?)")  # a gate may be waiting for these


class ReadersGiveWay:
    def __init__(self, app: ASGIApp, is_grading: Callable[[], bool]) -> None:
        self._app = app
        self._is_grading = is_grading

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "GET" and not CARRY_VERDICTS.fullmatch(scope["path"]):
            for _ in range(round(PATIENCE_S / WAIT_STEP_S)):
                if not self._is_grading():
                    break
                await asyncio.sleep(WAIT_STEP_S)
        await self._app(scope, receive, send)
