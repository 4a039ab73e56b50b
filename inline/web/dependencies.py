"""What a route can ask for, by naming one of these as a parameter's type."""

from typing import Annotated

from fastapi import Depends, Request

from inline.quality.lab_pairs import LabPairs
from inline.service import Service
from inline.station.station import Station
from inline.store import Store
from inline.web.exports import Exports
from inline.web.lanes import Lanes
from inline.web.part_pictures import PartPictures


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDep = Annotated[Service, Depends(_service)]


async def _station(service: ServiceDep) -> Station:
    return service.station


async def _store(service: ServiceDep) -> Store:
    return service.store


async def _pictures(request: Request) -> PartPictures:
    pictures: PartPictures = request.app.state.pictures
    return pictures


async def _lab_pairs(request: Request) -> LabPairs:
    lab_pairs: LabPairs = request.app.state.lab_pairs
    return lab_pairs


async def _lanes(request: Request) -> Lanes:
    lanes: Lanes = request.app.state.lanes
    return lanes


async def _exports(request: Request) -> Exports:
    exports: Exports = request.app.state.exports
    return exports


async def _arrived_s(request: Request) -> float:
    arrived_s: float = request.state.arrived_s
    return arrived_s


ArrivedS = Annotated[float, Depends(_arrived_s)]  # when the request came, on the monotonic clock
LabPairsDep = Annotated[LabPairs, Depends(_lab_pairs)]
LanesDep = Annotated[Lanes, Depends(_lanes)]
ExportsDep = Annotated[Exports, Depends(_exports)]
StationDep = Annotated[Station, Depends(_station)]
StoreDep = Annotated[Store, Depends(_store)]
PicturesDep = Annotated[PartPictures, Depends(_pictures)]
