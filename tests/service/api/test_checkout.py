"""Every answer that a checkout can get, with the providers' ledger as the judge."""

import asyncio
import json
import socket

import pytest

from failsoft.checkout.orders import FIRST_REPLAY_SECONDS
from failsoft.workers.claiming import IDLE_POLL_SECONDS
from failsoft_lab.simulators.catalog import price_of
from tests.support.service import purchase, running_service

pytestmark = pytest.mark.asyncio(loop_scope="module")

DECLINED = {"method": "card", "token": "tok_declined"}


@pytest.fixture
def shop(shared_shop):
    return shared_shop


async def test_paid_order_is_charged_the_catalogs_price_and_shipped(shop):
    items = [{"sku": sku, "quantity": 2} for sku in ("SKU-001", "sku-002", "SKU-001")]
    total = 4 * price_of("SKU-001") + 2 * price_of("SKU-002")

    sale = await shop.checkout(items=items)

    assert (sale.status, sale["status"], sale["degraded"]) == (201, "shipped", [])
    assert sale["total"] == {"amount": total, "currency": "EUR"}
    assert [row["amount"] for row in await shop.rows("charges", sale["id"])] == [total]
    assert len(await shop.rows("shipments", sale["id"])) == 1
    order = await shop.get(sale.headers["location"])
    assert order.json | {"recommendations": sale["recommendations"]} == sale.json


async def test_largest_order_has_an_exact_total(shop):
    sale = await shop.checkout(items=[{"sku": "SKU-100", "quantity": 1000}] * 50)

    assert sale["total"]["amount"] == 50_000 * price_of("SKU-100")


async def test_repeat_finds_its_order_while_everything_is_down(shop):
    sale = await shop.checkout("all-down")
    for provider in ("catalog", "payments", "shipping", "recommendations"):
        await shop.sim.fault(provider, hang=True)
    await shop.switch("checkout", False)

    repeat = await shop.checkout("all-down")

    assert (repeat.status, repeat["id"], repeat["shipment"]) == (201, sale["id"], sale["shipment"])


async def test_spacing_and_order_of_fields_do_not_make_another_body(shop):
    sale = await shop.checkout("respelled")
    body = json.dumps(purchase(), sort_keys=True, indent=4).encode()

    repeat = await shop.request("POST", "/checkout", body, {"idempotency-key": "respelled"})

    assert repeat["id"] == sale["id"]


async def test_key_with_another_body_is_refused_and_charges_nothing(shop):
    await shop.checkout("reused")
    before = await shop.received("payments")

    answer = await shop.checkout("reused", items=[{"sku": "SKU-002", "quantity": 1}])

    assert (answer.status, answer["reason"]) == (422, "key_reused")
    assert await shop.received("payments") == before


async def test_one_customers_key_tells_nothing_of_anothers_order(shop):
    first = await shop.checkout("common", customer_id="ann")
    second = await shop.checkout("common", customer_id="bob")

    assert (first.status, second.status) == (201, 201)
    assert first["id"] != second["id"]


async def test_order_cannot_be_guessed_from_its_neighbour(shop):
    one, other = (sale["id"] for sale in await asyncio.gather(shop.checkout(), shop.checkout()))

    assert sum(a != b for a, b in zip(one, other, strict=True)) > 8
    answer = await shop.get(f"/orders/{one[:-8]}00000000")
    assert (answer.status, answer["reason"]) == (404, "unknown_order")


async def test_decline_is_final_for_its_key(shop):
    declined = await shop.checkout("declined", payment=DECLINED)
    before = await shop.received("payments")
    repeat = await shop.checkout("declined", payment=DECLINED)

    assert (declined.status, repeat.status) == (402, 402)
    assert repeat["order_id"] == declined["order_id"]
    assert (await shop.get(f"/orders/{declined['order_id']}"))["status"] == "declined"
    assert await shop.received("payments") == before


@pytest.mark.parametrize("key", [None, "two words", "k" * 256])
async def test_missing_or_malformed_key_is_a_400(shop, key):
    headers = {"idempotency-key": key} if key else {}

    answer = await shop.request("POST", "/checkout", purchase(), headers)

    assert (answer.status, answer["reason"]) == (400, "bad_key")


async def test_unknown_sku_is_named_and_leaves_the_key_free(shop):
    answer = await shop.checkout("typo", items=[{"sku": "SKU-999", "quantity": 1}])

    assert (answer.status, answer["reason"]) == (422, "unknown_sku")
    assert "SKU-999" in answer["detail"]
    assert (await shop.checkout("typo")).status == 201


async def test_key_is_busy_while_another_request_holds_it(shop):
    await shop.sim.fault("payments", hang=True)
    first = asyncio.create_task(shop.checkout("held"))
    await shop.until_called("payments")

    second = await shop.checkout("held")

    assert (second.status, second.headers["retry-after"]) == (409, "1")
    await shop.sim.control.reset()
    await shop.until((await first).headers["location"], status="shipped")


async def test_many_at_once_with_one_key_make_one_order(shop):
    answers = await asyncio.gather(*(shop.checkout("stampede") for _ in range(20)))

    assert {answer.status for answer in answers} <= {201, 409}
    [order] = {answer["id"] for answer in answers if answer.status == 201}
    assert len(await shop.rows("charges", order)) == len(await shop.rows("shipments", order)) == 1


async def test_catalog_down_is_a_503_and_the_key_works_later(shop):
    await shop.sim.fault("catalog", error_rate=1)
    before = await shop.received("payments")

    answer = await shop.checkout("no-catalog")

    assert (answer.status, answer["provider"]) == (503, "catalog")
    assert int(answer.headers["retry-after"]) >= 1
    assert await shop.received("payments") == before
    await shop.sim.control.clear()
    assert (await shop.checkout("no-catalog")).status == 201


async def test_checkout_switch_stops_new_sales(shop):
    await shop.switch("checkout", False)

    answer = await shop.checkout()

    assert (answer.status, answer["reason"]) == (503, "switched_off")


@pytest.mark.parametrize(
    "fault",
    [{"lost_response_rate": 1}, {"garbage_rate": 1}, {"error_rate": 1, "error_status": 400}],
    ids=lambda fault: next(iter(fault)),
)
async def test_unknown_outcome_is_a_202_that_settles_with_one_charge(shop, fault):
    await shop.sim.fault("payments", **fault)
    key = f"unknown-{next(iter(fault))}"

    sale, repeat = await shop.checkout(key), await shop.checkout(key)

    assert (sale.status, sale["status"]) == (202, "pending")
    assert (repeat.status, repeat["id"]) == (202, sale["id"])
    await shop.sim.control.clear()
    await shop.until(sale.headers["location"], status="shipped")
    assert len(await shop.rows("charges", sale["id"])) == 1
    assert len(await shop.rows("shipments", sale["id"])) == 1


async def test_a_pending_charge_is_not_sent_again_before_its_retry_after():
    async with running_service({"providers": {"payments": {"retry": {"attempts": 1}}}}) as shop:
        await shop.sim.fault("payments", error_rate=1, retry_after="60")
        assert (await shop.checkout()).status == 202

        await asyncio.sleep(FIRST_REPLAY_SECONDS + 3 * IDLE_POLL_SECONDS)

        assert await shop.received("payments") == 1


@pytest.mark.parametrize("fault", ["error_rate", "lost_response_rate"])
async def test_sale_stands_while_shipping_fails_and_ships_once_later(shop, fault):
    await shop.sim.fault("shipping", **{fault: 1})

    sale, repeat = await shop.checkout(fault), await shop.checkout(fault)

    assert (sale.status, sale["status"], sale["shipment"]) == (201, "paid", None)
    assert sale["degraded"] == [{"provider": "shipping", "fallback": "deferred", "reason": "error"}]
    assert [each["reason"] for each in repeat["degraded"]] == ["queued"]
    await shop.sim.control.clear()
    await shop.until(sale.headers["location"], status="shipped")
    assert len(await shop.rows("shipments", sale["id"])) == 1


async def test_shopper_who_hangs_up_still_gets_the_order(shop):
    await shop.sim.fault("payments", latency_ms=400)
    impatient = asyncio.create_task(shop.checkout("hung-up"))
    await shop.until_called("payments")
    impatient.cancel()

    while (repeat := await shop.checkout("hung-up")).status == 409:
        await asyncio.sleep(0.05)

    assert repeat.status == 201
    assert len(await shop.rows("charges", repeat["id"])) == 1


async def test_charge_that_never_left_fails_the_order_and_the_key_tries_again(shop, tmp_path):
    database = tmp_path / "shop.db"
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        cut_off = {"providers": {"payments": {"url": url}}}
        async with running_service(cut_off, sim=shop.sim, database=database) as first:
            refusal = await first.checkout("unsent")
            assert (refusal.status, refusal["provider"]) == (503, "payments")
            assert (await first.get(f"/orders/{refusal['order_id']}"))["status"] == "failed"

    async with running_service(sim=shop.sim, database=database) as second:
        sale = await second.checkout("unsent")

    assert (sale.status, sale["id"]) == (201, refusal["order_id"])


async def test_payment_that_stays_unknown_is_voided_and_its_key_is_spent():
    async with running_service({"orders": {"void_after": "1ms"}}) as shop:
        await shop.sim.fault("payments", lost_response_rate=1)
        sale = await shop.checkout("voided")
        await shop.until_metric("failsoft_order_transitions_total", 1, to="voiding")
        assert (await shop.get(sale.headers["location"]))["status"] == "pending"

        await shop.sim.control.clear()
        await shop.until(sale.headers["location"], status="failed")

        assert [row["voided"] for row in await shop.rows("charges", sale["id"])] == [True]
        assert await shop.rows("shipments", sale["id"]) == []
        repeat = await shop.checkout("voided")
        assert (repeat.status, repeat["reason"], repeat["order_id"]) == (422, "voided", sale["id"])
