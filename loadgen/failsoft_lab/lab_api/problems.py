"""Every failure of a route as application/problem+json."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pyreqwest.exceptions import RequestError
from starlette.exceptions import HTTPException

from failsoft.errors import InputError
from failsoft_lab.clients.json_api import Refused, Unreachable
from failsoft_lab.simulators.control_client import ControlError
from failsoft_lab.stack.lease import LeaseConflict
from failsoft_lab.stack.supervised import StartError

RETRY_SOON = {"Retry-After": "1"}


def problem(
    status: int,
    detail: str,
    headers: Mapping[str, str] | None = None,
    more: Mapping[str, Any] | None = None,
) -> JSONResponse:
    title = HTTPStatus(status).phrase
    document = {"type": "about:blank", "title": title, "status": status, "detail": detail}
    return JSONResponse(
        {**(more or {}), **document},
        status,
        RETRY_SOON if status == HTTPStatus.SERVICE_UNAVAILABLE else headers,
        "application/problem+json",
    )


def answer_failures_as_problems(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, InputError, ControlError, RequestError):
        app.add_exception_handler(kind, _as_problem)


async def _as_problem(_: Request, error: Exception) -> JSONResponse:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            mistakes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            return problem(422, "\n".join(mistakes))
        case Refused() | ControlError():
            return problem(error.status, str(error), more=error.problem)
        case LeaseConflict():
            return problem(409, str(error))
        case Unreachable() | StartError():
            return problem(503, str(error))
        case InputError():
            return problem(422, str(error))
        case _:
            return problem(503, "The simulators cannot be reached; they are being restarted.")
