"""Back-office routes: renewals and payouts."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response

from failsoft.api.answers import NEEDS_A_KEY, idempotency_key, json_answer
from failsoft.api.problems import Problem
from failsoft.checkout.shop import Shop
from failsoft.domain.jobs import Batch
from failsoft.domain.requests import Name, Payouts, Renewals

LARGEST_BATCH_BYTES = 4 * 1024 * 1024

_INTAKE: dict[str, Any] = {
    "status_code": HTTPStatus.ACCEPTED,
    "response_model": Batch,
    "openapi_extra": NEEDS_A_KEY,
    "max_body_size": LARGEST_BATCH_BYTES,
}


def add_batch_routes(router: APIRouter, shop: Callable[[], Shop]) -> None:
    @router.post("/renewals", **_INTAKE)
    async def renew(renewals: Renewals, request: Request) -> Response:
        return _accepted(await shop().back_office.renew(renewals, idempotency_key(request)))

    @router.post("/payouts", **_INTAKE)
    async def pay_out(payouts: Payouts, request: Request) -> Response:
        return _accepted(await shop().back_office.pay_out(payouts, idempotency_key(request)))

    @router.get("/batches/{id}", response_model=Batch)
    async def get_batch(id: Name) -> Response:
        batch = await shop().back_office.batches.get(id)
        if batch is None:
            raise Problem(HTTPStatus.NOT_FOUND, "unknown_batch", "There is no such batch.")
        return json_answer(batch)


def _accepted(batch: Batch) -> Response:
    return json_answer(batch, HTTPStatus.ACCEPTED, {"Location": f"/batches/{batch.id}"})
