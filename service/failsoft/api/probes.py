"""Routes for Prometheus and for load balancers."""

import asyncio
from collections.abc import Callable
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from prometheus_client import CollectorRegistry

from failsoft.api.answers import json_answer
from failsoft.api.problems import Problem
from failsoft.telemetry.gauges import Gauges
from failsoft.telemetry.scrapes import Scrapes


def add_probe_routes(
    app: FastAPI, registry: CollectorRegistry, gauges: Gauges, is_draining: Callable[[], bool]
) -> None:
    scrapes = Scrapes(registry)

    @app.get("/metrics", response_class=Response)
    async def metrics(request: Request) -> Response:
        gauges.take_snapshot()
        # Rendering takes ten milliseconds or more, and requests must not wait for it.
        body, media_type = await asyncio.to_thread(
            scrapes.answer, request.headers.get("accept", "")
        )
        return Response(body, media_type=media_type)

    @app.get("/healthz")
    async def healthz() -> Response:
        return json_answer({"status": "alive"})

    @app.get("/readyz")
    async def readyz() -> Response:
        """Providers and storage play no part: every replica would leave the balancer together."""
        if is_draining():
            raise Problem(
                HTTPStatus.SERVICE_UNAVAILABLE, "draining", "The service is shutting down."
            )
        return json_answer({"status": "ready"})
