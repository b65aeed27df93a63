"""Currency: exchange rates, for display only. Orders are always charged in euros."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field, create_model

from failsoft.domain.money import MINOR_DIGITS, SHOP_CURRENCY
from failsoft.policies.caller import Caller
from failsoft.providers.answers import Answer
from failsoft.providers.endpoint import Endpoint

_RATE_FIELDS: dict[str, Any] = {
    currency: Annotated[float, Field(gt=0, lt=1e9)]
    for currency in MINOR_DIGITS
    if currency != SHOP_CURRENCY
}
"""Only these are checked, so that a currency that the shop does not show cannot spoil them."""


_Rates = create_model("_Rates", __base__=Answer, **_RATE_FIELDS)


class _Quotation(Answer):
    base: Literal["EUR"]
    rates: _Rates  # type: ignore[valid-type]
    as_of: AwareDatetime


@dataclass(frozen=True)
class Currency:
    endpoint: Endpoint

    async def rates(self, caller: Caller) -> dict[str, float]:
        answer = await self.endpoint.call("/rates", caller, _Quotation, lambda _: True)
        return dict(answer.rates)
