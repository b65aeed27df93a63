import asyncio
import gc
import weakref

from failsoft_lab.simulators.wire import Connection
from tests.support.waiting import eventually


def connections():
    return {each for each in gc.get_objects() if type(each) is Connection}


async def test_a_closed_connection_is_freed_without_a_collection(sim):
    others = connections()
    reader, writer = await asyncio.open_connection("127.0.0.1", sim.port)
    writer.write(b"GET /currency/rates HTTP/1.1\r\n\r\n")
    await reader.readline()
    [connection] = map(weakref.ref, connections() - others)
    gc.disable()
    try:
        writer.close()
        await eventually(lambda: asyncio.sleep(0, connection() is None))
    finally:
        gc.enable()
