"""The catalog: names and prices. Critical."""

from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from pydantic import AwareDatetime, ValidationError

from failsoft.domain.errors import UnknownSku
from failsoft.domain.products import Product
from failsoft.policies.caller import Caller
from failsoft.providers.answers import Answer, Price, Text, money
from failsoft.providers.endpoint import Endpoint
from failsoft.providers.http import Rejected


class _Product(Answer):
    sku: str
    name: Text
    price: Price
    updated_at: AwareDatetime


class _Products(Answer):
    products: list[_Product]


class _Unknown(Answer):
    unknown: list[str]


@dataclass(frozen=True)
class Catalog:
    endpoint: Endpoint

    async def products(self, skus: list[str], caller: Caller) -> list[Product]:
        """One product for each of the distinct `skus`, in their order."""
        try:
            answer = await self.endpoint.call(
                f"/products?skus={','.join(skus)}",
                caller,
                _Products,
                lambda answer: [product.sku for product in answer.products] == skus,
            )
        except Rejected as rejection:
            if unknown := _unknown_among(skus, rejection):
                raise UnknownSku(unknown) from None
            raise
        return [Product(each.sku, each.name, money(each.price)) for each in answer.products]


def _unknown_among(skus: list[str], rejection: Rejected) -> list[str]:
    """A bare 404 may come from a broken proxy, so it is not blamed on the shopper."""
    if rejection.status == HTTPStatus.NOT_FOUND:
        with suppress(ValidationError):
            unknown = _Unknown.model_validate_json(rejection.body).unknown
            return [sku for sku in skus if sku in unknown]
    return []
