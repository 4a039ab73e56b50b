"""Whether a page that is left open over 10,000 parts grows."""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from inline.config.folder import StationFolder
from inline.config.template import write_station_toml
from inline.demo.preparing import prepare_demo
from models.core.training_set import quietly
from tests.support import Server, edit

PARTS = 10_000


def main():
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = StationFolder(Path(scratch))
        write_station_toml(folder, demo="meat")
        edit(folder.config, "[simulation]", "[simulation]\nwidth_px = 320\ndistinct_parts = 4")
        edit(folder.config, '# keep = "not_passed"', 'keep = "none"')
        prepare_demo(folder, "meat", quietly)
        with Server("demo", "--dir", folder.path, "--rate", 50) as server:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell")).new_page()
            page.goto(server.url)
            tools = page.context.new_cdp_session(page)
            for parts in range(PARTS // 10, PARTS + 1, PARTS // 10):
                while (server.get("status")["latest_seq"] or 0) < parts:
                    time.sleep(1)
                tools.send("HeapProfiler.collectGarbage")
                heap_mb, counts = (
                    tools.send("Runtime.getHeapUsage")["usedSize"] / 1e6,
                    tools.send("Memory.getDOMCounters"),
                )
                print(f"{parts} parts: heap {heap_mb:.2f} MB, {counts['nodes']} nodes", flush=True)


if __name__ == "__main__":
    main()
