"""The providers that the service calls, and the settings that each starts with."""

from typing import Any, get_args

from failsoft.domain.requests import BankName

CARRIERS = tuple(f"carrier-{number:02}" for number in range(1, 11))
BANKS: tuple[str, ...] = get_args(BankName)
CRITICAL_PROVIDERS = frozenset({"catalog", "payments"})

PROVIDERS: dict[str, dict[str, Any]] = {
    "catalog": {"zone": "eu-1a", "operations": {"product": {"timeout": "1s"}}},
    "payments": {
        "zone": "eu-1a",
        "operations": {
            "charge": {"timeout": "1s", "reserved": 64},
            "void": {"timeout": "2s"},
            "balance": {"timeout": "1s"},
            "statement": {"timeout": "4500ms", "reserved": 2},
        },
    },
    "shipping": {"zone": "eu-1c", "operations": {"ship": {"timeout": "2s"}}},
    "recommendations": {"zone": "eu-1b", "operations": {"related": {"timeout": "500ms"}}},
    "reviews": {"zone": "eu-1b", "operations": {"latest": {"timeout": "500ms"}}},
    "currency": {"zone": "eu-1b", "operations": {"rates": {"timeout": "500ms"}}},
    **{
        carrier: {
            "zone": "eu-1c" if index < len(CARRIERS) // 2 else "eu-1d",
            "operations": {"quote": {"timeout": "500ms"}},
        }
        for index, carrier in enumerate(CARRIERS)
    },
    **{
        bank: {
            "zone": bank.removeprefix("bank-"),
            "pool": "banks",
            "rate_limit": 5,
            "operations": {"payout": {"timeout": "10s", "reserved": 3}},
        }
        for bank in BANKS
    },
}

DEFAULT_POOL_SLOTS = 256
POOLS: dict[str, int] = {
    **{name: DEFAULT_POOL_SLOTS for name, provider in PROVIDERS.items() if "pool" not in provider},
    "payments": 512,
    "banks": 12,
}
