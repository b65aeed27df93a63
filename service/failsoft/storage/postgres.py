"""Postgres, which lets replicas share one set of orders, jobs and flags.

Each transaction has a connection to itself. The server groups their commits, and a group made here
would hold many row locks at once, in an order that another replica's group could deadlock with.
"""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

import asyncpg

from failsoft.storage.database import Health, Rows, Statement

CONNECT_SECONDS = 10
STATEMENTS_PER_TIMEOUT = 5
"""A long transaction, such as a batch, gets the timeout once for every so many statements."""
TIMEOUTS_PER_SCAN = 10

_FAILURES = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)


class Postgres:
    def __init__(self, pool: "asyncpg.Pool[Any]", timeout: float) -> None:
        self.health = Health()
        self._pool = pool
        self._timeout = timeout

    @classmethod
    async def connect(cls, url: str, timeout: float, connections: int) -> Self:
        # The server keeps limits too, for when this process is frozen or cut off and cannot.
        backstop_ms = str(math.ceil(1000 * timeout * TIMEOUTS_PER_SCAN))
        pool = asyncpg.create_pool(
            url,
            min_size=1,
            max_size=connections,
            timeout=CONNECT_SECONDS,
            reset=_keep_session,
            server_settings={
                "application_name": "failsoft",
                "synchronous_commit": "on",
                "default_transaction_isolation": "read committed",
                "lock_timeout": str(math.ceil(1000 * timeout / 2)),
                "statement_timeout": backstop_ms,
                "idle_in_transaction_session_timeout": backstop_ms,
            },
        )
        try:
            return cls(await pool, timeout)
        except asyncpg.ClientConfigurationError:
            raise
        except _FAILURES as error:
            raise Health().failure(error) from None

    async def read(self, sql: str, *values: Any) -> Rows:
        return await self._fetch(self._timeout, sql, values)

    async def scan(self, sql: str, *values: Any) -> Rows:
        return await self._fetch(self._timeout * TIMEOUTS_PER_SCAN, sql, values)

    async def write(self, *statements: Statement) -> list[Rows]:
        """Even one statement gets its own COMMIT, or a hung server would run it on waking."""
        seconds = self._timeout * math.ceil(len(statements) / STATEMENTS_PER_TIMEOUT)
        committing = False
        try:
            async with self._connection(seconds) as connection:
                await connection.execute("BEGIN")
                results = [await connection.fetch(sql, *values) for sql, values in statements]
                committing = True
                await connection.execute("COMMIT")
        except _FAILURES as error:
            raise self.health.failure(error, in_doubt=committing) from None
        return results

    async def aclose(self) -> None:
        with suppress(*_FAILURES):
            await asyncio.wait_for(self._pool.close(), self._timeout)
        self._pool.terminate()

    async def _fetch(self, seconds: float, sql: str, values: tuple[Any, ...]) -> Rows:
        try:
            async with self._connection(seconds) as connection:
                rows: Rows = await connection.fetch(sql, *values)
        except _FAILURES as error:
            raise self.health.failure(error) from None
        return rows

    @asynccontextmanager
    async def _connection(self, seconds: float) -> AsyncIterator[Any]:
        """Waits for one for half of the time at most.

        In a long line each caller would otherwise get its connection with no time left to use it,
        and hang up. The server would then spend itself on new connections, and never catch up.
        """
        ends_at = asyncio.get_running_loop().time() + seconds
        async with asyncio.timeout(seconds / 2) as limit, self._pool.acquire() as connection:
            limit.reschedule(ends_at)
            try:
                yield connection
            except BaseException:
                # Hanging up rolls back without waiting for a server that may never answer.
                with suppress(asyncpg.InterfaceError):  # it has hung up already
                    connection.terminate()
                raise


async def _keep_session(_connection: object) -> None:
    """No query changes the session, so the pool's round trip to reset it is spared."""
