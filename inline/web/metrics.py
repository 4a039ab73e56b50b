"""The metrics that are read off the station when Prometheus asks."""

import shutil
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from inline.monitoring.alarms import PRIORITIES
from inline.service import Service


class StationCollector(Collector):
    """No label holds a product, lot or part id, so their number stays bounded."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        station, supervisor = self._service.station, self._service.supervisor
        rig, config = station.rig, station.config
        for name, meaning, value in (
            ("queue_depth", "Captures that wait to be graded", station.queue_depth),
            ("faults", "Faults that keep parts from passing", len(station.faults())),
            (
                "disk_free_bytes",
                "Free space in the station's folder",
                shutil.disk_usage(station.hardware.folder.path).free,
            ),
        ):
            yield GaugeMetricFamily(f"inline_{name}", meaning, value)
        for name, meaning, value in (
            ("lost_frames", "Frames that were missing or broken", station.lost_frames),
            ("discarded_frames", "Frames that were late or doubled", rig.discarded_frames if rig else 0),
            ("lost_results", "Triggers beyond what could be held while the store failed", station.publisher.lost),
            ("unrecorded_parts", "Parts that could not be recorded", station.recorder.missed),
            ("expired_announcements", "Announced parts that never came", station.labels.expired),
            ("dropped_webhooks", "Alarms that the webhook never took", supervisor.webhook.dropped),
        ):
            yield CounterMetricFamily(f"inline_{name}", meaning, value)

        up = GaugeMetricFamily("inline_camera_up", "Whether a band's camera is connected", labels=["band"])
        light = GaugeMetricFamily(
            "inline_band_brightness_ratio", "Of the reference, against its baseline", labels=["band"]
        )
        faults = rig.faults() if rig else {}
        for nm in config.wavelengths_nm:
            up.add_metric([f"{nm:g}"], not {"camera", f"camera {nm:g} nm"} & faults.keys())
        for nm, band in zip(config.wavelengths_nm, station.watch.bands if station.watch else (), strict=False):
            light.add_metric([f"{nm:g}"], band["brightness"])
        alarms = GaugeMetricFamily("inline_active_alarms", "Neither returned nor shelved", labels=["kind", "priority"])
        active = [each for each in supervisor.alarms.current() if each["state"] in ("unacknowledged", "acknowledged")]
        for kind in ("product", "instrument", "station"):
            for priority in PRIORITIES:
                alarms.add_metric(
                    [kind, priority], sum((each["kind"], each["priority"]) == (kind, priority) for each in active)
                )
        yield from (up, light, alarms)
