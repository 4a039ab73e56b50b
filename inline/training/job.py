"""Trains a candidate model in another process, and tries it on the latest recorded parts."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from inline.config.folder import StationFolder
from inline.domain.setup import Saved
from inline.errors import UserError
from inline.files.bundles import copy_model
from inline.reports.training import facts, tables
from inline.training.workspace import Workspace
from models.core.model import Model
from models.estimation.step import Estimate

RECENT_PARTS = 30


class TrainingJob:
    """One at a time, at the lowest priority, so that the line is never kept waiting."""

    def __init__(self, folder: StationFolder) -> None:
        self._folder = folder
        self._busy = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        self.state: dict[str, Any] = {"model": None, "stage": "idle"}

    def start(self, name: str, workspace: Workspace, active: Saved[Model] | None, target: str) -> None:
        if not self._busy.acquire(blocking=False):
            raise UserError("A training is running already.")
        self.state = {"model": name, "stage": "training", "progress": ""}
        threading.Thread(target=self._run, args=(name, workspace, active, target), daemon=True).start()

    def close(self) -> None:
        if self._process:
            self._process.kill()

    def _run(self, name: str, workspace: Workspace, active: Saved[Model] | None, target: str) -> None:
        try:
            workspace.candidate_file.unlink(missing_ok=True)
            [figures] = self._inline("train", *self._arguments(name, workspace, active, target))
            self.state |= {"stage": "comparing"}
            shown = {title: rows for title, rows in tables(figures).items() if title != "Samples"}
            changes = self._changes(workspace.candidate_file)
            without_the_path = facts(figures | {"model": None})
            self.state |= {"stage": "ready", "id": figures["id"], "facts": without_the_path, "tables": shown, **changes}
        except Exception as error:  # or the page would wait for ever
            self.state |= {"stage": "failed", "error": str(error)}
        finally:
            self._busy.release()

    def _arguments(self, name: str, workspace: Workspace, active: Saved[Model] | None, target: str) -> list[object]:
        recipe = workspace.recipe_file
        if active and not recipe.exists():
            recipe.write_text(active.content.about.recipe, encoding="utf-8")
        arguments: list[object] = [recipe if recipe.exists() else name, workspace.path, "-o", workspace.candidate_file]
        if active and active.content.step(Estimate):
            arguments.append(f"--target={target}")
            if "sort_pixels" in active.content.steps and not workspace.is_painted():
                copy_model(workspace.path / "pixel-map.model", active)
                arguments += ["--pixel-map", workspace.path / "pixel-map.model"]
        return arguments

    def _changes(self, candidate: Path) -> dict[str, Any]:
        """The latest recorded parts that the candidate would give another verdict or label."""
        try:
            parts = self._inline("replay", self._folder.path, "--model", candidate, "--latest", RECENT_PARTS)
        except UserError:  # nothing has been recorded
            parts = []
        fields = ("verdict", "label", "reason")
        return {
            "compared": len(parts),
            "changes": [
                {
                    "seq": part["seq"],
                    "then": {key: part["recorded"][key] for key in fields},
                    "now": {key: part[key] for key in fields},
                }
                for part in parts
                if {"verdict", "label"} & set(part["changed"])
            ],
        }

    def _inline(self, *arguments: object) -> list[dict[str, Any]]:
        """Run a command, and return its lines of JSON."""
        command = ["nice", "-n", "19", sys.executable, "-m", "inline", *map(str, arguments), "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            self._process = process
            listener = threading.Thread(target=self._follow_progress, args=(process.stderr,))
            listener.start()
            output = process.stdout.read() if process.stdout else ""
            listener.join()
        if not output:
            raise UserError(self.state["progress"].removeprefix("Error: "))
        return [json.loads(line) for line in output.splitlines()]

    def _follow_progress(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.state["progress"] = line.strip()
