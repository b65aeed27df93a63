"""Answers that the simulators never give, from a server that gives what it is told to."""

import json
from contextlib import asynccontextmanager

import pytest

from failsoft.policies.outcome import CallFailed
from failsoft.providers.answers import Reader
from failsoft.providers.catalog import _Products
from failsoft.providers.payments import _Statement
from failsoft.providers.recommendations import _Related
from failsoft.providers.reviews import _Reviews
from tests.support.scripted_server import answer, scripted_server
from tests.support.service import running_service

NOON = "2027-01-15T12:00:00Z"


@asynccontextmanager
async def shop_whose(provider, *answers):
    scripts = ([answer(status, json.dumps(body).encode())] for status, body in answers)
    async with (
        scripted_server(*scripts) as server,
        running_service({"providers": {provider: {"url": server.url}}}) as shop,
    ):
        yield shop


@pytest.mark.parametrize("path", ["/accounts/a-1/balance", "/accounts/a-1/statement"])
async def test_an_unknown_account_is_the_shoppers_mistake_but_a_bare_404_is_not(path):
    answers = (404, {"unknown": ["a-1"]}), (404, {"unknown": ["a-2"]}), (404, "no such route")
    async with shop_whose("payments", *answers) as shop:
        unknown, *others = [await shop.get(path) for _ in answers]

    assert (unknown.status, unknown["reason"]) == (404, "unknown_account")
    assert [each.status for each in others] == [503, 503]


async def test_only_the_rates_that_the_shop_shows_must_be_valid():
    rates = {"USD": 2, "GBP": 0.85, "CHF": 0.94, "JPY": 163.2}
    answers = [
        (200, {"base": "EUR", "rates": each, "as_of": NOON})
        for each in (rates | {"VEF": 0, "XAU": None}, rates | {"GBP": 0}, {"USD": 2})
    ]
    async with shop_whose("currency", *answers) as shop:
        page, *others = [await shop.get("/products/SKU-001?currency=USD") for _ in answers]

    assert page["degraded"] == []
    assert page["local_price"]["amount"] == 2 * page["price"]["amount"]
    assert [each["degraded"][0]["reason"] for each in others] == ["invalid", "invalid"]


@pytest.mark.parametrize(
    ("shape", "field"),
    [
        (_Products, "products"),
        (_Statement, "entries"),
        (_Related, "related"),
        (_Reviews, "reviews"),
    ],
)
def test_a_long_list_of_nonsense_is_checked_only_up_to_its_first_mistake(shape, field):
    """Listing all of them held the event loop for up to a second."""
    with pytest.raises(CallFailed) as invalid:
        Reader().read(json.dumps({field: [{}] * 1000}).encode(), shape, lambda _: True)

    mistakes = invalid.value.__context__.errors()
    assert {each["loc"][1] for each in mistakes if each["loc"][0] == field} == {0}
