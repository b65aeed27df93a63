"""Ids that cannot be guessed, yet sort by age, which keeps a large index cheap to add to."""

from secrets import token_hex

ORDER = "ord"
BATCH = "bat"
RANDOM_BYTES = 12


def new_id(prefix: str, now: float) -> str:
    return first_id_at(prefix, now) + token_hex(RANDOM_BYTES)


def first_id_at(prefix: str, epoch_seconds: float) -> str:
    """Sorts after every id made earlier, and before every other."""
    return f"{prefix}_{int(epoch_seconds * 1000):011x}"
