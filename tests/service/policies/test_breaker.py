import asyncio
from random import Random

import pytest

from failsoft.policies.breaker import BreakerState, Verdict
from failsoft.policies.outcome import CallFailed, Outcome
from tests.support.virtual import Provider, Rig, attempt, in_virtual_time

CLOSED, OPEN, HALF_OPEN = BreakerState.CLOSED, BreakerState.OPEN, BreakerState.HALF_OPEN
GOOD, SLOW, FAILED = Verdict.GOOD, Verdict.SLOW, Verdict.FAILED


def feed(breaker, *verdicts):
    for verdict in verdicts:
        breaker.record(breaker.admit(), verdict)


async def half_open(guard):
    feed(guard.breaker, *[FAILED] * 10)
    await asyncio.sleep(5)
    assert guard.breaker.state is HALF_OPEN


@in_virtual_time
async def test_opens_on_the_failure_rate_though_failures_never_come_in_a_row():
    breaker = Rig().reviews.breaker
    feed(breaker, *[GOOD, FAILED] * 9, GOOD)
    assert breaker.state is CLOSED
    feed(breaker, FAILED)
    assert breaker.state is OPEN


@in_virtual_time
async def test_stays_closed_below_the_failure_rate():
    breaker = Rig().reviews.breaker
    feed(breaker, *[GOOD, GOOD, FAILED] * 200)
    assert breaker.state is CLOSED


@pytest.mark.parametrize("seed", range(10))
@in_virtual_time
async def test_bad_luck_does_not_open_it_on_a_provider_that_mostly_works(seed):
    breaker, random = Rig().reviews.breaker, Random(seed)
    feed(breaker, *[GOOD] * 100, *random.choices([GOOD, FAILED], [70, 30], k=3000))
    assert breaker.state is CLOSED


@in_virtual_time
async def test_opens_on_slow_calls_that_all_succeed():
    guard, provider = Rig().reviews, Provider(0.48)
    calls = [await attempt(guard, provider) for _ in range(21)]
    assert [call.outcome for call in calls] == [Outcome.SUCCESS] * 20 + [Outcome.BREAKER_OPEN]


@in_virtual_time
async def test_our_own_lag_does_not_make_a_call_slow():
    rig, provider = Rig(), Provider(0.48)
    rig.own_delay = 0.3
    assert all([(await attempt(rig.reviews, provider)).good for _ in range(40)])


@in_virtual_time
async def test_opens_at_very_low_traffic_on_failures_in_a_row():
    breaker = Rig().reviews.breaker
    for _ in range(10):
        await asyncio.sleep(600)
        assert breaker.state is CLOSED
        feed(breaker, FAILED)
    assert breaker.state is OPEN


@in_virtual_time
async def test_failures_from_before_a_long_idle_do_not_count():
    breaker = Rig().reviews.breaker
    feed(breaker, *[FAILED, GOOD] * 9, GOOD)
    await asyncio.sleep(3600)
    feed(breaker, FAILED, FAILED)
    assert breaker.state is CLOSED


@in_virtual_time
async def test_state_moves_on_without_traffic_and_each_change_is_told_once():
    guard = Rig().reviews
    await half_open(guard)
    assert guard.breaker.state is HALF_OPEN
    assert guard.listener.breaker_states == [OPEN, HALF_OPEN]


@in_virtual_time
async def test_an_open_breaker_says_when_to_come_back():
    breaker = Rig().reviews.breaker
    feed(breaker, *[FAILED] * 10)
    await asyncio.sleep(2)
    with pytest.raises(CallFailed) as refusal:
        breaker.admit()
    assert refusal.value.retry_after == pytest.approx(3)


@in_virtual_time
async def test_half_open_sends_one_probe_at_a_time_and_closes_after_three():
    guard, provider = Rig().reviews, Provider(0.1)
    await half_open(guard)
    for _ in range(3):
        assert guard.breaker.state is HALF_OPEN
        calls = await asyncio.gather(*(attempt(guard, provider) for _ in range(10)))
        assert sum(call.good for call in calls) == 1
    assert guard.breaker.state is CLOSED


@pytest.mark.parametrize("verdict", [FAILED, SLOW])
@in_virtual_time
async def test_a_bad_probe_opens_it_again(verdict):
    guard = Rig().reviews
    await half_open(guard)
    feed(guard.breaker, GOOD, verdict)
    assert guard.breaker.state is OPEN


@in_virtual_time
async def test_cancelled_probe_frees_the_half_open_slot():
    guard, provider = Rig().reviews, Provider(0.1)
    await half_open(guard)
    probe = asyncio.create_task(attempt(guard, provider))
    await asyncio.sleep(0.05)
    assert guard.room() == 0
    probe.cancel()
    await asyncio.wait([probe])
    assert (await attempt(guard, provider)).good


@pytest.mark.parametrize("verdict", list(Verdict))
@in_virtual_time
async def test_a_late_result_changes_neither_a_newer_state_nor_its_probe(verdict):
    guard = Rig().reviews
    late = [guard.breaker.admit() for _ in range(30)]
    await half_open(guard)
    guard.breaker.admit()
    for epoch in late:
        guard.breaker.record(epoch, verdict)
    assert guard.breaker.state is HALF_OPEN
    assert guard.breaker.room(5) == 0


@in_virtual_time
async def test_a_call_that_waited_for_a_slot_is_not_sent_once_the_breaker_has_opened():
    guard, provider = Rig("pools.reviews=1").reviews, Provider(0.1)
    both = asyncio.gather(attempt(guard, provider), attempt(guard, provider))
    await asyncio.sleep(0.05)
    feed(guard.breaker, *[FAILED] * 10)
    assert [call.outcome for call in await both] == [Outcome.SUCCESS, Outcome.BREAKER_OPEN]


@pytest.mark.parametrize("outcome", [Outcome.REJECTED, Outcome.RATE_LIMITED])
@in_virtual_time
async def test_a_provider_that_says_no_is_not_a_broken_one(outcome):
    guard, provider = Rig().charge, Provider()
    provider.failure = outcome
    for _ in range(40):
        await attempt(guard, provider)
    assert len(provider.received_at) >= 20
    assert guard.listener.breaker_states == []


@in_virtual_time
async def test_failing_statements_do_not_stop_charges():
    rig, slow = Rig(), Provider(60)
    await asyncio.gather(*(attempt(rig.statement, slow, 5) for _ in range(20)))
    assert rig.statement.breaker.state is OPEN
    assert (await attempt(rig.charge, Provider())).good
