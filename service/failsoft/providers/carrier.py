"""A carrier: quotes for a delivery."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from pydantic import AwareDatetime, Field

from failsoft.domain.products import Quote
from failsoft.policies.caller import Caller
from failsoft.providers.answers import Answer, Price, money
from failsoft.providers.endpoint import Endpoint


class _Quote(Answer):
    carrier: str
    sku: str
    price: Price
    days: Annotated[int, Field(ge=0, le=365)]
    valid_until: AwareDatetime


@dataclass(frozen=True)
class Carrier:
    endpoint: Endpoint

    async def quote(self, sku: str, postcode: str, caller: Caller) -> Quote:
        answer = await self.endpoint.call(
            f"/quote?sku={sku}&postcode={quote(postcode)}",
            caller,
            _Quote,
            lambda it: it.sku == sku and it.carrier == self.endpoint.guard.provider,
        )
        return Quote(answer.carrier, money(answer.price), answer.days)
