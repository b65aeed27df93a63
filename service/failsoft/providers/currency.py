"""Currency: exchange rates, for display only. Orders are always charged in euros."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from failsoft.domain.money import MINOR_DIGITS, SHOP_CURRENCY
from failsoft.policies.caller import Caller
from failsoft.providers.answers import Answer
from failsoft.providers.endpoint import Endpoint

FOREIGN_CURRENCIES = MINOR_DIGITS.keys() - {SHOP_CURRENCY}


class _Rates(Answer):
    base: Literal["EUR"]
    rates: dict[str, Annotated[float, Field(gt=0, lt=1e9)]]
    as_of: AwareDatetime


@dataclass(frozen=True)
class Currency:
    endpoint: Endpoint

    async def rates(self, caller: Caller) -> dict[str, float]:
        answer = await self.endpoint.call(
            "/rates", caller, _Rates, lambda it: it.rates.keys() >= FOREIGN_CURRENCIES
        )
        return answer.rates
