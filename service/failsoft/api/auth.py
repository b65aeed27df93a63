"""Routes behind the admin token."""

import secrets
from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from fastapi.security.utils import get_authorization_scheme_param

from failsoft.api.problems import Problem


def admin_router(token: str) -> APIRouter:
    class TokenFirst(APIRoute):
        """A dependency would check the token only after reading and parsing the body."""

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def check_then_handle(request: Request) -> Response:
                scheme, offered = get_authorization_scheme_param(
                    request.headers.get("authorization")
                )
                matches = secrets.compare_digest(offered.encode(), token.encode())
                if scheme.lower() != "bearer" or not matches:
                    detail = "Send the admin token as 'Authorization: Bearer TOKEN'."
                    challenge = {"WWW-Authenticate": "Bearer"}
                    raise Problem(
                        HTTPStatus.UNAUTHORIZED, "unauthorized", detail, headers=challenge
                    )
                return await handle(request)

            return check_then_handle

    documents_the_token = Depends(HTTPBearer(auto_error=False))
    return APIRouter(route_class=TokenFirst, dependencies=[documents_the_token])
