"""What the rest of storage needs from a database.

A transaction is a list of statements, fixed before it starts. Every decision is in a WHERE clause,
so no lock is held across application code, and many transactions can share one commit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

Statement = tuple[str, Sequence[Any]]
"""SQL with `$1` placeholders, and their values."""
Rows = Sequence[Sequence[Any]]

SKIP_LOCKED = "FOR UPDATE SKIP LOCKED"
"""Lets replicas claim different rows at once. A database with one writer leaves it out."""


class StorageError(Exception):
    """A read or write failed. A failed write may still have been committed."""


@dataclass
class Health:
    up: bool = True
    """False from any failure until the next successful write."""
    errors: int = 0

    def failure(self, cause: BaseException) -> StorageError:
        self.up = False
        self.errors += 1
        return StorageError(str(cause) or type(cause).__name__)


class Database(Protocol):
    health: Health

    async def read(self, sql: str, *values: Any) -> Rows:
        """A few rows, found through an index."""

    async def scan(self, sql: str, *values: Any) -> Rows:
        """A read whose cost grows with the data."""

    async def write(self, *statements: Statement) -> list[Rows]:
        """All or none, and on disk before it returns. Gives each statement's rows."""

    async def close(self) -> None: ...
