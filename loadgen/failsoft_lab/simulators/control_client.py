"""A typed client for the simulators' control routes."""

from datetime import timedelta
from typing import Any, Self, cast
from urllib.parse import quote

from pyreqwest.client import ClientBuilder

from failsoft.cancellation import HeedingCancellation
from failsoft_lab.simulators.faults import Fault
from failsoft_lab.simulators.ledger import Ledger, ProviderCalls

_TIMEOUT = timedelta(seconds=30)


class ControlError(Exception):
    """The simulators refused. `problem` is their RFC 9457 document."""

    def __init__(self, status: int, problem: dict[str, Any]) -> None:
        super().__init__(problem["detail"])
        self.status = status
        self.problem = problem


class ControlClient:
    def __init__(self, url: str, token: str) -> None:
        self._url = f"{url.rstrip('/')}/control"
        self._token = token
        self._client = ClientBuilder().no_proxy().timeout(_TIMEOUT).build()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def set_fault(self, provider: str, fault: Fault) -> None:
        await self._ask("PUT", f"/faults/{quote(provider, safe='')}", fault.given())

    async def faults(self) -> dict[str, Fault]:
        faults = (await self._ask("GET", "/faults"))["faults"]
        return {provider: Fault.model_validate(fault) for provider, fault in faults.items()}

    async def clear(self, provider: str | None = None) -> None:
        """One provider's fault, or all. What is queued is still served."""
        suffix = "" if provider is None else f"/{quote(provider, safe='')}"
        await self._ask("DELETE", f"/faults{suffix}")

    async def reset(self, seed: int | None = None) -> None:
        """Faults, queues and bans. A seed also restarts the randomness and `peak_in_flight`."""
        await self._ask("POST", "/reset", {"seed": seed})

    async def calls(self) -> dict[str, ProviderCalls]:
        return cast("dict[str, ProviderCalls]", (await self._ask("GET", "/calls"))["calls"])

    async def ledger(self, since: float = 0) -> Ledger:
        """With the rows from `since`, in seconds since the Unix epoch."""
        return cast("Ledger", await self._ask("GET", f"/ledger?since={since}"))

    async def _ask(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        request = self._client.request(method, self._url + path).bearer_auth(self._token)
        if body is not None:
            request = request.body_json(body)
        with HeedingCancellation():
            response = await request.build().send()
            document = await response.json()
        if response.status != 200:
            raise ControlError(response.status, document)
        return document
