from contextlib import ExitStack, closing

import pytest

from tests.toy_line.line import Plc, ToyLine, build_kit


@pytest.fixture(scope="session")
def toy_kit(made_once):
    return made_once("toy", build_kit)


@pytest.fixture
def toy(toy_kit, tmp_path):
    """Not yet started."""
    with closing(ToyLine(toy_kit, tmp_path)) as line:
        yield line


@pytest.fixture
def connect(toy):
    """Connects a PLC to the toy line as it runs now."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Plc(toy.modbus_port)))
