"""The work that must happen at most once: charges, shipments and payouts.

Like real providers, these know a repeat by its idempotency key alone. A request with a new key,
or with none, is new work, even for an order that they have seen.
"""

import heapq
import itertools
import sys
import time
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass

from failsoft.settings.defaults import BANKS
from failsoft_lab.simulators.ledger import ChargeRow, PayoutRow, ShipmentRow

MAX_ROWS = 250_000


@dataclass(slots=True)
class Entry:
    number: int
    key: str | None
    at: float
    subject: str
    """The id of the order or payout."""
    amount: int
    currency: str
    token: str
    voided: bool = False


class Journal:
    """The latest entries, by idempotency key."""

    def __init__(self, max_rows: int) -> None:
        self._max_rows = max_rows
        self._entries: OrderedDict[str | int | None, Entry] = OrderedDict()
        self._numbers = itertools.count(1)

    def find(self, key: str | None) -> Entry | None:
        return self._entries.get(key)

    def record(
        self, key: str | None, subject: str, amount: int = 0, currency: str = "", token: str = ""
    ) -> Entry:
        """The first entry under `key`: this one, unless it is a repeat."""
        if first := self.find(key):
            return first
        number = next(self._numbers)
        subject = key if key == subject else subject  # one string, not two, for each row kept
        entry = Entry(number, key, time.time(), subject, amount, sys.intern(currency), token)
        self._entries[key or number] = entry
        if len(self._entries) > self._max_rows:
            self._entries.popitem(last=False)
        return entry

    def since(self, epoch_seconds: float) -> Iterator[Entry]:
        """Oldest first. What is recorded after this call is not among them."""
        newest_first = reversed(self._entries.values())
        return reversed([*itertools.takewhile(lambda it: it.at >= epoch_seconds, newest_first)])


class Books:
    def __init__(self, max_rows: int = MAX_ROWS) -> None:
        self.charges = Journal(max_rows)
        self.declines = Journal(max_rows)
        self.voids = Journal(max_rows)
        self.shipments = Journal(max_rows)
        self.payouts = {bank: Journal(max_rows) for bank in BANKS}

    def charge_rows(self, since: float) -> Iterator[ChargeRow]:
        return (
            ChargeRow(
                order_id=entry.subject,
                amount=entry.amount,
                currency=entry.currency,
                token=entry.token,
                voided=entry.voided,
                key=entry.key,
                at=entry.at,
            )
            for entry in self.charges.since(since)
        )

    def shipment_rows(self, since: float) -> Iterator[ShipmentRow]:
        return (
            ShipmentRow(order_id=entry.subject, key=entry.key, at=entry.at)
            for entry in self.shipments.since(since)
        )

    def payout_rows(self, since: float) -> Iterator[PayoutRow]:
        def rows(bank: str) -> Iterator[PayoutRow]:
            return (
                PayoutRow(
                    payout_id=entry.subject,
                    bank=bank,
                    amount=entry.amount,
                    currency=entry.currency,
                    key=entry.key,
                    at=entry.at,
                )
                for entry in self.payouts[bank].since(since)
            )

        return heapq.merge(*map(rows, self.payouts), key=lambda row: row["at"])
