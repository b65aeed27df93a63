"""Puts the control room together. The page holds the lab's token and never the service's."""

from fastapi import APIRouter, Depends

from failsoft_lab.control_room import page, trainee, trainer
from failsoft_lab.control_room.acknowledgements import Acknowledgements
from failsoft_lab.control_room.charts import Charts
from failsoft_lab.control_room.now import Now
from failsoft_lab.control_room.service_view import ServiceView
from failsoft_lab.lab_api.access import Access
from failsoft_lab.stack.lab import Lab


class ControlRoom:
    def __init__(self, lab: Lab) -> None:
        self.acknowledgements = Acknowledgements()
        self._service = ServiceView(lab.replicas.admins)
        self._now = Now(self._service, lab.prometheus, self.acknowledgements)
        self._charts = Charts(lab.prometheus)

    def router(self, access: Access) -> APIRouter:
        """The trainee's routes are given only the service and Prometheus, never the simulators."""
        routes = APIRouter()
        routes.include_router(page.router())
        for part in (
            trainee.watching(self._now, self._charts, self._service, self.acknowledgements),
            trainee.acting(self._now, self._service, self.acknowledgements),
        ):
            routes.include_router(part, prefix="/api/room", dependencies=[Depends(access.viewer)])
        routes.include_router(
            trainer.router(self._service),
            prefix="/api/trainer",
            dependencies=[Depends(access.trainer)],
        )
        return routes
