"""What a route can ask for, by naming one of these as a parameter's type."""

from typing import Annotated

from fastapi import Depends, Request

from inline.service import Service
from inline.station.station import Station
from inline.store import Store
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


StationDep = Annotated[Station, Depends(_station)]
StoreDep = Annotated[Store, Depends(_store)]
PicturesDep = Annotated[PartPictures, Depends(_pictures)]
