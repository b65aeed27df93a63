import asyncio

from failsoft_lab.clients.json_api import JsonApi
from tests.support.scripted_server import answer, scripted_server


async def test_a_cancellation_that_comes_with_the_answer_is_not_lost():
    async def poll(api):
        while not task.cancelling():
            await api.call("GET", "/")

    async with scripted_server([answer(body=b"{}")]) as server, JsonApi("It", server.url) as api:
        for attempt in range(200):
            task = asyncio.create_task(poll(api))
            await asyncio.sleep(0.001)
            for _ in range(attempt % 5):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled()
