"""What the providers tell us about products and accounts."""

from dataclasses import dataclass
from datetime import datetime

from failsoft.domain.money import Money


@dataclass(frozen=True, slots=True)
class Product:
    sku: str
    name: str
    price: Money


@dataclass(frozen=True, slots=True)
class Review:
    rating: int
    text: str
    posted_at: datetime


@dataclass(frozen=True, slots=True)
class Quote:
    carrier: str
    price: Money
    days: int


@dataclass(frozen=True, slots=True)
class StatementEntry:
    at: datetime
    description: str
    amount: Money
