"""The lab's own failures as application/problem+json, in the service's format."""

from fastapi import FastAPI, Request, Response

from failsoft.api.problems import Problem, answer_with_problems
from failsoft.errors import InputError
from failsoft_lab.clients.json_api import Refused, Unreachable
from failsoft_lab.stack.lease import LeaseConflict
from failsoft_lab.stack.supervised import StartError


def answer_failures_as_problems(app: FastAPI) -> None:
    async def answer(_: Request, error: Exception) -> Response:
        return _as_problem(error).response()

    answer_with_problems(app)
    app.add_exception_handler(InputError, answer)


def _as_problem(error: Exception) -> Problem:
    match error:
        case Refused():
            passed_on = Problem(error.status, "refused", str(error))
            passed_on.members |= error.problem
            return passed_on
        case LeaseConflict():
            return Problem(409, "leased", str(error))
        case Unreachable() | StartError():
            return Problem(503, "unreachable", str(error))
        case _:
            return Problem(422, "invalid_request", str(error))
