"""The tutorial's commands, as they are typed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import code_blocks, edit, half_of, page


def test_the_tutorial_runs_without_the_station(serve, folder, meat_training, tmp_path):
    demo = shutil.copytree(folder.path, tmp_path / "demo-meat")
    half_of(meat_training, demo / "training" / "meat")
    edit(demo / "station.toml", '# keep = "not_passed"', 'keep = "all"')
    server = serve("demo", "--dir", demo)
    server.results(12)
    server.process.terminate()
    server.process.wait(60)

    _, offline = page("tutorial.md").split("## Try it without the station")
    blocks = code_blocks(offline, "sh")
    assert len(blocks) >= 4
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for block in blocks:
        subprocess.run(["bash", "-e", "-c", block], cwd=tmp_path, env=environment, check=True)
