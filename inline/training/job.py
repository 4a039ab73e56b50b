"""Has a candidate model trained beside the line, and says how far that has come."""

import subprocess
import sys
import threading
from typing import Literal

from pydantic import ValidationError

from inline.config.folder import StationFolder
from inline.domain.record import Record
from inline.domain.result import SetupIds
from inline.errors import UserError
from inline.training.order import REFUSED, CandidateReport, Order
from inline.training.workspace import Workspace

COMMAND = ("nice", "-n", "19", sys.executable, "-m", "inline.training.candidate")


class TrainingState(Record):
    stage: Literal["idle", "training", "ready", "failed"]
    progress: str = ""
    error: str | None = None
    candidate: CandidateReport | None = None
    """The latest that was finished, also before a restart."""


class TrainingJob:
    """One at a time, in another process and at the lowest priority, so that the line is never kept waiting."""

    def __init__(self, folder: StationFolder) -> None:
        self._folder = folder
        self._busy = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self._unfinished: dict[str, TrainingState] = {}  # running or failed, by the model's name

    def state(self, name: str, workspace: Workspace) -> TrainingState:
        unfinished = self._unfinished.get(name)  # before the report, which is written before this is cleared
        report = _report(workspace)
        state = unfinished or TrainingState(stage="ready" if report else "idle")
        return state.model_copy(update={"candidate": report})

    def start(self, name: str, workspace: Workspace, in_force: SetupIds) -> None:
        if not self._busy.acquire(blocking=False):
            raise UserError("A training is running already.")
        order = Order(station=self._folder.path, workspace=workspace.path, name=name, in_force=in_force)
        self._unfinished[name] = TrainingState(stage="training")
        threading.Thread(target=self._run, args=(order,), daemon=True).start()

    def close(self) -> None:
        if self._process:
            self._process.kill()

    def _run(self, order: Order) -> None:
        try:
            self._train(order)
            del self._unfinished[order.name]
        except Exception as error:  # or the page would wait for ever
            self._unfinished[order.name] = TrainingState(stage="failed", error=self._folder.without_paths(str(error)))
        finally:
            self._busy.release()

    def _train(self, order: Order) -> None:
        said = ""
        with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:
            self._process = process
            assert process.stdin
            assert process.stdout
            process.stdin.write(order.model_dump_json())
            process.stdin.close()
            for line in process.stdout:
                said = line.strip()
                self._unfinished[order.name] = TrainingState(stage="training", progress=said)
        if process.returncode == REFUSED:
            raise UserError(said)
        if process.returncode:
            raise UserError("The training broke off. The station's log has the cause.")


def _report(workspace: Workspace) -> CandidateReport | None:
    try:
        return CandidateReport.model_validate_json(workspace.report_file.read_bytes())
    except (FileNotFoundError, ValidationError):  # it only describes a model, which can be trained again
        return None
