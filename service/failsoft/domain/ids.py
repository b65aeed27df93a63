"""Ids that cannot be guessed, yet sort by age, which keeps a large index cheap to add to."""

import secrets
import time

RANDOM_BYTES = 12


def new_id(prefix: str) -> str:
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{secrets.token_hex(RANDOM_BYTES)}"
