"""A loopback server that answers with the bytes a test gives it, right or wrong."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from tests.support.waiting import eventually

CLOSE = object()
"""In a script, closes the connection. A number waits that many seconds; bytes are sent."""


def answer(status=200, body=b"ok"):
    return b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)


@dataclass
class Server:
    url: str = ""
    requests: list = field(default_factory=list)
    connections: int = 0
    client_left: asyncio.Event = field(default_factory=asyncio.Event)

    async def has_received(self, count):
        async def enough_requests():
            return len(self.requests) >= count

        await eventually(enough_requests)


@asynccontextmanager
async def scripted_server(*scripts, tls=None):
    """The nth request gets the nth script, a list of steps; the last script repeats."""
    server = Server()
    handlers = []

    async def handle(reader, writer):
        server.connections += 1
        handlers.append(asyncio.current_task())
        try:
            with suppress(asyncio.CancelledError):
                while await serve_one(reader, writer):
                    pass
        except (asyncio.IncompleteReadError, ConnectionError):
            server.client_left.set()
        finally:
            writer.close()

    async def serve_one(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"Content-Length: (\d+)", head)
        server.requests.append(head + await reader.readexactly(int(length[1]) if length else 0))
        for step in scripts[min(len(server.requests), len(scripts)) - 1]:
            if step is CLOSE:
                return False
            if isinstance(step, bytes):
                writer.write(step)
            else:
                await asyncio.sleep(step)
        return True

    listener = await asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls, backlog=1024)
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    try:
        yield server
    finally:
        listener.close()
        for handler in handlers:
            handler.cancel()
        await asyncio.gather(*handlers, return_exceptions=True)
