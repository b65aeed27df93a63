"""The only module that knows the HTTP client. It sends one request, once, and names what happened.

The timeout runs in the client's own thread, so a lagging event loop cannot make a prompt provider
time out. It also ends a request whose caller was cancelled, which the client lets run on.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus

from pyreqwest.client import ClientBuilder
from pyreqwest.exceptions import BuilderError, RequestError, RequestTimeoutError
from pyreqwest.response import Response

from failsoft.cancellation import HeedingCancellation
from failsoft.errors import InputError
from failsoft.policies.outcome import CallFailed, Outcome

LARGEST_ANSWER_BYTES = 256 * 1024
LONGEST_RETRY_AFTER_SECONDS = 60
IDLE_CONNECTION_LIFE = timedelta(seconds=4)
"""Many servers close an idle connection at 5 s, and a request must not race them to it."""
NEVER_CONNECTED = {"message": "client error (Connect)"}
"""The one cause which proves that nothing was sent. ConnectError covers lost answers too."""
LONGEST_CAUSE = 120


class Rejected(CallFailed):
    """A working provider said no."""

    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(Outcome.REJECTED, f"HTTP {status}", sent=True)
        self.status = status
        self.body = body


class Http:
    def __init__(self, traceparent: Callable[[], str]) -> None:
        self._traceparent = traceparent
        builder = (
            ClientBuilder()
            .user_agent("failsoft")
            .no_proxy()
            .follow_redirects(False)
            .pool_idle_timeout(IDLE_CONNECTION_LIFE)
        )
        try:
            self._client = builder.build()
        except BuilderError as error:  # as on a system without certificate authorities
            raise InputError(f"cannot set up the HTTP client: {_root_cause(error)}") from None

    async def aclose(self) -> None:
        await self._client.close()

    async def send(self, url: str, body: bytes | None, key: str | None, timeout: float) -> bytes:
        """The body of a 2xx answer to a GET or, given a `body`, to a POST."""
        if body is None:
            request = self._client.get(url)
        else:
            request = self._client.post(url).header("content-type", "application/json")
            request = request.body_bytes(body)
        if key:
            request = request.header("idempotency-key", key)
        if traceparent := self._traceparent():
            request = request.header("traceparent", traceparent)
        streamed = request.timeout(timedelta(seconds=timeout)).build_streamed()
        try:
            with HeedingCancellation():
                async with streamed as response:
                    answer = bytes(await response.body_reader.read(LARGEST_ANSWER_BYTES + 1) or b"")
                    if response.status // 100 != 2:
                        raise _failure(response, answer)
        except RequestTimeoutError:
            raise CallFailed(Outcome.TIMEOUT, sent=True) from None
        except RequestError as error:
            sent = NEVER_CONNECTED not in (error.details["causes"] or ())
            detail = f"{'no answer' if sent else 'could not connect'}: {_root_cause(error)}"
            raise CallFailed(Outcome.ERROR, detail, sent=sent) from None
        if len(answer) > LARGEST_ANSWER_BYTES:
            raise CallFailed(Outcome.INVALID, "the answer is too large", sent=True)
        return answer


def parse_retry_after(text: str, now: float) -> float:
    """Seconds to wait, within the cap. Nonsense and the past mean none."""
    text = text.strip()
    if text.isascii() and text.isdigit():
        seconds = float(text)
    elif date := parsedate_tz(text):
        seconds = mktime_tz(date) - now
    else:
        seconds = 0
    return min(max(seconds, 0), LONGEST_RETRY_AFTER_SECONDS)


def _failure(response: Response, body: bytes) -> CallFailed:
    status = response.status
    try:
        retry_after = parse_retry_after(response.get_header("retry-after") or "", time.time())
    except (ValueError, OverflowError):  # bytes that are not text, or a year past 9999
        retry_after = 0
    key_is_busy = status == HTTPStatus.CONFLICT and retry_after
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        outcome = Outcome.RATE_LIMITED
    elif status // 100 == 4 and status != HTTPStatus.REQUEST_TIMEOUT and not key_is_busy:
        return Rejected(status, body)
    else:
        outcome = Outcome.ERROR
    return CallFailed(outcome, f"HTTP {status}", sent=True, retry_after=retry_after)


def _root_cause(error: RequestError | BuilderError) -> str:
    """Never the outermost message: it holds the URL, and that can hold a postcode."""
    inner = (error.details["causes"] or [])[1:]
    return inner[-1]["message"][:LONGEST_CAUSE] if inner else type(error).__name__
