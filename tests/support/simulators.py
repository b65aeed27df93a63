"""The real simulators on a free loopback port: in the test's own event loop, or in a process."""

import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from failsoft_lab.simulators.control_client import ControlClient
from failsoft_lab.simulators.faults import Fault
from failsoft_lab.simulators.server import running

TOKEN = "simulators-test-token"
_SERVE = f"""
import socket, sys
from failsoft_lab.simulators.server import serve
serve(socket.socket(fileno=int(sys.argv[1])), token={TOKEN!r})
"""


@dataclass
class Simulators:
    port: int
    control: ControlClient | None = None
    pid: int | None = None
    token: str = TOKEN

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    async def fault(self, provider, **fields):
        await self.control.set_fault(provider, Fault(**fields))


@asynccontextmanager
async def simulators():
    sock = socket.create_server(("127.0.0.1", 0))
    sim = Simulators(sock.getsockname()[1])
    async with running(sock, token=TOKEN), ControlClient(sim.url, TOKEN) as sim.control:
        yield sim


@contextmanager
def simulators_process():
    """The port listens at once; the first call waits there until the process is up."""
    with socket.create_server(("127.0.0.1", 0)) as sock:
        port = sock.getsockname()[1]
        command = [sys.executable, "-c", _SERVE, str(sock.fileno())]
        process = subprocess.Popen(command, pass_fds=[sock.fileno()])
    try:
        yield Simulators(port, pid=process.pid)
    finally:
        process.terminate()
        process.wait()
