from types import SimpleNamespace

import pytest

from drivers.genicam import clock
from tests.drivers.genicam.described import FILES, DescribedCamera


@pytest.fixture
def host(monkeypatch):
    """The host's clock as the node layer sees it. It moves only when it is slept on, or a test sets `now_s`."""

    def sleep(seconds):
        host.now_s += seconds

    host = SimpleNamespace(now_s=50.0, monotonic=lambda: host.now_s, sleep=sleep)
    monkeypatch.setattr(clock, "time", host)
    return host


@pytest.fixture
def described(shared_data, host):
    def camera(model, lacks=(), **reports):
        if model == "Alvium":  # its description also serves the GigE models
            lacks = [*lacks, "GevSCPSPacketSize"]
        return DescribedCamera(shared_data / "camera-nodes" / FILES[model], lacks, **reports)

    return camera
