import fcntl
from contextlib import ExitStack, closing

import numpy as np
import pytest

from drivers.camera import Frame
from drivers.simulated.array import CameraArray
from drivers.simulated.boxes import box_scene
from drivers.simulated.spectra import WAVELENGTHS_NM
from inline.config.folder import StationFolder
from inline.config.template import write_station_toml
from inline.demo.meat import calibrate_line, train_line
from inline.demo.preparing import prepare_demo
from inline.files.bundles import read_model, write_calibration, write_model
from inline.store import Store
from models.core.training_set import quietly
from tests.hand_fed import ManualClock
from tests.support import ROOT, Server, edit, program

SHARED_DATA = ROOT.parent / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="count a skipped test as a failure")


def pytest_collection_modifyitems(items):
    """The slow ones start first, so that the quick ones can fill the workers' gaps at the end."""
    items.sort(key=lambda item: [not item.nodeid.startswith(f"tests/{slow}") for slow in ("system", "accuracy")])


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped") and session.config.getoption("--fail-on-skip"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def array():
    """The simulated cameras at half size, which is four times as quick."""
    return CameraArray(WAVELENGTHS_NM, width_px=640)


@pytest.fixture(scope="session")
def calibration(array):
    return calibrate_line(array)


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives a folder that the first worker to ask for it has filled, while the others waited."""
    own = tmp_path_factory.getbasetemp()
    common = own if worker_id == "master" else own.parent

    def made(name, fill):
        with (common / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (common / name).exists():
                fill(unfinished := tmp_path_factory.mktemp(name))
                unfinished.rename(common / name)
        return common / name

    return made


@pytest.fixture(scope="session")
def meat_kit(made_once, array, calibration):
    def train(path):
        write_model(path / "meat.model", train_line(array, calibration, quietly, path / "training"))

    return made_once("meat", train)


@pytest.fixture(scope="session")
def meat_training(meat_kit):
    return meat_kit / "training"


@pytest.fixture(scope="session")
def meat_model(meat_kit):
    return read_model(meat_kit / "meat.model").content


@pytest.fixture
def folder(tmp_path, calibration, meat_model):
    """The demo's station, calibrated and trained."""
    folder = StationFolder(tmp_path / "station")
    write_station_toml(folder, demo="meat")
    edit(folder.config, "[simulation]", "[simulation]\nwidth_px = 640\nparts_per_s = 2\nseed = 1")
    edit(folder.config, "deadline_ms = 4000", "deadline_ms = 20000")  # no test may depend on the machine's speed
    write_calibration(folder.calibration, calibration)
    write_model(folder.path / "models" / "meat.model", meat_model)
    return folder


@pytest.fixture
def serve():
    """Starts real `inline` processes, and kills what is left of them afterwards."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Server(*arguments, **options))


@pytest.fixture(scope="module")
def browser():
    """Not for the session, since no other event loop can run on this thread beside Playwright's."""
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium-headless-shell"), args=quiet)


@pytest.fixture(scope="session")
def sand_station(made_once):
    """The sand demo's station at half size. Copy it before running it."""

    def prepare(path):
        folder = StationFolder(path)
        write_station_toml(folder, demo="sand", sequential=True)
        edit(folder.config, "[simulation]", "[simulation]\nwidth_px = 640\nseed = 1")
        edit(folder.config, "deadline_ms = 4000", "deadline_ms = 20000")
        prepare_demo(folder, "sand", quietly)

    return StationFolder(made_once("sand", prepare))


@pytest.fixture(scope="session")
def lean_box(array):
    """The frames of a box that the demo's station passes."""
    rng = np.random.default_rng(3)
    return tuple(map(Frame, array.shoot(box_scene(rng, "lean trim", fatness=(0.1, 0.12)), rng)))


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def store(tmp_path, clock):
    with closing(Store(tmp_path / "results.db", "simulated", clock)) as store:
        yield store
