"""What one connection refuses before there is a request for the application.

uvicorn has no limit on a request's headers, or on the time it takes. Nothing here sets a timer for
each request: the server calls `check_time` once a second. And when the door is shut, answering
from here spares the task that the request would have needed.
"""

import asyncio
import time
from http import HTTPStatus
from typing import Any

from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from failsoft.api.entrance import Entrance
from failsoft.api.problems import Problem

LARGEST_HEAD_BYTES = 16 * 1024
MOST_HEADERS = 100
LINGER_SECONDS = 1
"""Closing while the client still sends would reset the connection, and lose the refusal."""


class Connection(HttpToolsProtocol):
    def __init__(self, *, entrance: Entrance, **of_uvicorn: Any) -> None:
        super().__init__(**of_uvicorn)
        self._entrance = entrance
        self._shed_answer = _on_the_wire(entrance.refusal)
        self._was_shed = False
        self._heard_at = time.monotonic()
        self._arriving_since: float | None = None
        self._in_body = False
        self._bytes_since_progress = 0
        self._refused = False

    def check_time(self, allowed: float) -> None:
        now = time.monotonic()
        if self._arriving_since and now - self._arriving_since > allowed:
            detail = f"A request must arrive whole within {allowed:g} s."
            self._refuse(Problem(HTTPStatus.REQUEST_TIMEOUT, "request_too_slow", detail))
        elif now - self._heard_at > self.timeout_keep_alive and (
            self.flow.write_paused or not self._owes_an_answer()
        ):
            self.hang_up()

    def hang_up(self) -> None:
        if self.cycle:
            self.cycle.disconnected = True
        self.transport.abort()

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        self._heard_at = time.monotonic()
        self._arriving_since = self._arriving_since or self._heard_at
        self._bytes_since_progress += len(data)
        super().data_received(data)
        # The parser keeps an unfinished header or trailer to itself, however long it grows.
        if self._bytes_since_progress > LARGEST_HEAD_BYTES:
            self._refuse(_head_too_large())

    def on_message_begin(self) -> None:
        self._arriving_since, self._bytes_since_progress = self._heard_at, 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        size = len(self.url) + sum([len(name) + len(value) for name, value in self.headers])
        if size > LARGEST_HEAD_BYTES or len(self.headers) > MOST_HEADERS:
            self._refuse(too_large := _head_too_large())
            raise too_large  # stops the parser
        if self.parser.should_upgrade() and self._announces_a_body():
            # The parser would drop the body, or read it as the next request.
            detail = "A request with a body cannot offer an Upgrade. Use plain HTTP/1.1."
            self._refuse(upgrade := Problem(HTTPStatus.BAD_REQUEST, "upgrade_with_body", detail))
            raise upgrade
        self._was_shed = self._may_answer_at_once() and self._entrance.sheds_early(
            self.parser.get_method(), self.url
        )
        if self._was_shed:
            self.transport.write(self._shed_answer)
        else:
            super().on_headers_complete()
        self._in_body, self._bytes_since_progress = True, 0

    def on_body(self, body: bytes) -> None:
        self._bytes_since_progress = 0
        if not self._was_shed:
            super().on_body(body)

    def on_message_complete(self) -> None:
        self._arriving_since, self._in_body, self._bytes_since_progress = None, False, 0
        if not self._was_shed:
            super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(Problem(HTTPStatus.BAD_REQUEST, "malformed_request", "This is not HTTP/1.1."))

    def _announces_a_body(self) -> bool:
        headers = dict(self.headers)
        return b"transfer-encoding" in headers or headers.get(b"content-length", b"0") != b"0"

    def _may_answer_at_once(self) -> bool:
        unusual = self.expect_100_continue or self.flow.write_paused or self._owes_an_answer()
        return not unusual and self.parser.should_keep_alive()

    def _owes_an_answer(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _refuse(self, problem: Problem) -> None:
        if self._refused or self.transport.is_closing():
            return
        self._refused = True
        self._entrance.count_refusal(problem.status)
        # A refusal must not be taken for the answer to an earlier request: that may be a sale.
        out_of_turn = (
            self._was_shed or self.pipeline or self.cycle.response_started
            if self._in_body
            else self._owes_an_answer()
        )
        if out_of_turn:
            self.transport.close()
            return
        if self._in_body:
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        self.transport.write(_on_the_wire(problem.response(), (b"connection", b"close")))
        self.transport.write_eof()
        self.flow.resume_reading()
        asyncio.get_running_loop().call_later(LINGER_SECONDS, self.transport.abort)


def _on_the_wire(answer: Response, *more_headers: tuple[bytes, bytes]) -> bytes:
    head = b"".join(b"%s: %s\r\n" % header for header in (*answer.raw_headers, *more_headers))
    return STATUS_LINE[answer.status_code] + head + b"\r\n" + answer.body


def _head_too_large() -> Problem:
    detail = (
        f"A request may have {MOST_HEADERS} headers, of {LARGEST_HEAD_BYTES} bytes with its URL."
    )
    return Problem(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, "headers_too_large", detail)
