"""Records as a reader without a credential sees them. An account's name is half of its sign-in."""

from typing import Any

from inline.domain.alarm import ShownAlarm
from inline.domain.names import SOMEONE
from inline.domain.result import NotedResult
from inline.store.changes import Change
from inline.store.holds import Hold
from inline.store.state import SetupVersion


def anonymous_alarm(alarm: ShownAlarm) -> ShownAlarm:
    names = {field: SOMEONE for field in ("acknowledged_by", "shelved_by") if getattr(alarm, field)}
    return alarm.model_copy(update=names)


def anonymous_result(result: NotedResult) -> NotedResult:
    if result.decision is None:
        return result
    return result.model_copy(update={"decision": result.decision.model_copy(update={"by": SOMEONE})})


def anonymous_hold(hold: Hold) -> Hold:
    acts = {"placed": hold.placed, "released": hold.released}
    return hold.model_copy(update={name: act.model_copy(update={"by": SOMEONE}) for name, act in acts.items() if act})


def anonymous_version(version: SetupVersion) -> SetupVersion:
    return version.model_copy(update={"who": version.who and SOMEONE})


def anonymous_change(change: Change) -> Change:
    hidden: dict[str, Any] = {"who": SOMEONE}
    if change.subject.startswith("account "):
        hidden["subject"] = "an account"
    if change.subject.startswith("decision "):
        hidden |= {"old": change.old | {"by": SOMEONE}, "new": change.new | {"by": SOMEONE}}
    return change.model_copy(update=hidden)
