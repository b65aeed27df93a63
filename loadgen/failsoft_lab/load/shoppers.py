"""The requests that the shop's customers make."""

import random

from pydantic_core import to_json

from failsoft_lab.load.request import Request, unique_keys
from failsoft_lab.simulators.catalog import SKUS

CHECKOUT_KINDS = ("card", "wallet")
_PATHS = {
    "product": "/products/{sku}",
    "product_usd": "/products/{sku}?currency=USD",
    "recommendations": "/recommendations?sku={sku}",
    "quotes": "/shipping-quotes?sku={sku}&postcode={postcode}",
    "balance": "/accounts/{customer}/balance",
    "statement": "/accounts/{customer}/statement",
}
KINDS = (*CHECKOUT_KINDS, *_PATHS)

BACKGROUND_MIX = {
    "card": 15,
    "wallet": 5,
    "product": 35,
    "product_usd": 15,
    "recommendations": 10,
    "quotes": 8,
    "balance": 8,
    "statement": 4,
}
"""Percent. Every provider that shoppers reach gets enough calls to move its panels."""

_CUSTOMERS = 10_000
_MAX_LINES = 3
_MAX_QUANTITY = 2
_POSTCODES = ("28001", "08002", "46003", "41004", "48005")
_TOKENS = {"card": "tok_visa", "wallet": "tok_wallet"}
_JSON = {"Content-Type": "application/json"}


class Shoppers:
    """The same seed gives the same requests, except for their idempotency keys."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._keys = unique_keys()

    def request(self, kind: str) -> Request:
        choose = self._random.choice
        customer = f"c-{self._random.randrange(_CUSTOMERS)}"
        postcode = choose(_POSTCODES)
        if kind in CHECKOUT_KINDS:
            return self._checkout(kind, customer, postcode)
        path = _PATHS[kind].format(sku=choose(SKUS), customer=customer, postcode=postcode)
        return Request(kind, "GET", path)

    def _checkout(self, method: str, customer: str, postcode: str) -> Request:
        between = self._random.randint
        skus = self._random.sample(SKUS, between(1, _MAX_LINES))
        order = {
            "customer_id": customer,
            "items": [{"sku": sku, "quantity": between(1, _MAX_QUANTITY)} for sku in skus],
            "payment": {"method": method, "token": _TOKENS[method]},
            "address": {"country": "ES", "postcode": postcode},
        }
        return Request(method, "POST", "/checkout", _JSON, to_json(order), next(self._keys))
