"""Opens the database that the operator named, and brings its schema up to date."""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from failsoft.errors import InputError
from failsoft.storage.database import Database, StorageError
from failsoft.storage.migrations import migrate
from failsoft.storage.sqlite import Sqlite


@asynccontextmanager
async def open_database(location: str) -> AsyncIterator[Database]:
    if "://" in location:
        raise InputError("the database must be the path of a SQLite file")
    async with AsyncExitStack() as stack:
        try:
            database = Sqlite(Path(location))
            stack.push_async_callback(database.close)
            await migrate(database)
        except (OSError, sqlite3.Error, StorageError) as error:
            raise InputError(f"cannot open the database {location}: {error}") from None
        yield database
