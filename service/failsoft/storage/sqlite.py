"""SQLite with group commit: the writes that arrive during one fsync share the next.

Small statements run on the event loop, where they take microseconds. In a thread each would wait
for the interpreter lock several times over. Whatever waits for the disk runs in a thread.
"""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from failsoft.storage.database import SKIP_LOCKED, Health, Rows, Statement

LOCK_PATIENCE_SECONDS = 0.25
LOCK_POLL_SECONDS = 0.01
MOST_VALUES_ON_THE_LOOP = 500
"""A transaction with more runs in the thread."""

_Write = tuple[tuple[Statement, ...], asyncio.Future[list[Rows]]]


class Sqlite:
    def __init__(self, path: Path) -> None:
        self.health = Health()
        path.touch(mode=0o600)  # it holds payment tokens and addresses
        self._writer = _connect(path)
        self._reader = _connect(path)
        self._scanner = _connect(path)
        self._write_thread = ThreadPoolExecutor(1, "sqlite-write")
        self._scan_thread = ThreadPoolExecutor(1, "sqlite-scan")
        self._queue: list[_Write] = []
        self._draining: asyncio.Task[None] | None = None

    async def read(self, sql: str, *values: Any) -> Rows:
        try:
            return _execute(self._reader, (sql, values))
        except sqlite3.Error as error:
            raise self.health.failure(error) from error

    async def scan(self, sql: str, *values: Any) -> Rows:
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(
                self._scan_thread, _execute, self._scanner, (sql, values)
            )
        except sqlite3.Error as error:
            raise self.health.failure(error) from error

    async def write(self, *statements: Statement) -> list[Rows]:
        done: asyncio.Future[list[Rows]] = asyncio.get_running_loop().create_future()
        self._queue.append((statements, done))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        return await done

    async def close(self) -> None:
        if self._draining:
            await self._draining
        self._write_thread.shutdown()
        self._scan_thread.shutdown()
        for connection in (self._scanner, self._reader, self._writer):
            connection.close()

    async def _drain(self) -> None:
        while self._queue:
            group, self._queue = self._queue, []
            try:
                results = await self._commit([statements for statements, _ in group])
            except Exception as error:
                with suppress(sqlite3.Error):
                    self._writer.rollback()
                for _, done in group:
                    if not done.cancelled():
                        done.set_exception(self.health.failure(error))
            else:
                for (_, done), rows in zip(group, results, strict=True):
                    if not done.cancelled():
                        done.set_result(rows)
        self._draining = None

    async def _commit(self, transactions: list[tuple[Statement, ...]]) -> list[list[Rows]]:
        loop = asyncio.get_running_loop()
        await self._begin()
        changes_before = self._writer.total_changes
        results = []
        for statements in transactions:
            if sum(len(values) for _, values in statements) > MOST_VALUES_ON_THE_LOOP:
                results.append(
                    await loop.run_in_executor(self._write_thread, self._run, statements)
                )
            else:
                results.append(self._run(statements))
        await loop.run_in_executor(self._write_thread, self._writer.commit)
        # A commit that changed nothing succeeds even on a full disk.
        self.health.up |= self._writer.total_changes > changes_before
        return results

    def _run(self, statements: tuple[Statement, ...]) -> list[Rows]:
        return [_execute(self._writer, statement) for statement in statements]

    async def _begin(self) -> None:
        for _ in range(round(LOCK_PATIENCE_SECONDS / LOCK_POLL_SECONDS)):
            try:
                self._writer.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            await asyncio.sleep(LOCK_POLL_SECONDS)
        self._writer.execute("BEGIN IMMEDIATE")


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    connection.executescript(
        """
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = FULL;
        PRAGMA fullfsync = ON;
        PRAGMA busy_timeout = 0;
        """
    )
    return connection


def _execute(connection: sqlite3.Connection, statement: Statement) -> Rows:
    sql, values = statement
    return connection.execute(_in_dialect(sql), values).fetchall()


@lru_cache(maxsize=128)
def _in_dialect(sql: str) -> str:
    return sql.replace("$", "?").replace(SKIP_LOCKED, "")
