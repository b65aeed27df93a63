"""Where the service's series are in one Prometheus: their prefix, selector and grouping labels."""

import json
import re
from dataclasses import dataclass

from failsoft.errors import InputError

_NAME = r"[a-zA-Z_][a-zA-Z0-9_]*"
_MATCHER = re.compile(rf'\s*({_NAME})\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*")\s*(?:,|$)')

# The service's own labels, and those that Prometheus and the rules add.
TAKEN_LABELS = frozenset(
    {"route", "method", "code", "completeness", "outcome", "provider", "operation", "fallback"}
    | {"reason", "priority", "zone", "state", "to", "decision", "compartment", "flag", "kind"}
    | {"status", "le", "severity", "alertname", "alertstate", "instance", "window"}
)


@dataclass(frozen=True)
class Matcher:
    label: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.label}{self.operator}{json.dumps(self.value, ensure_ascii=False)}"


@dataclass(frozen=True)
class Scope:
    prefix: str = "failsoft"
    """Metric names start with this and an underscore."""
    selector: tuple[Matcher, ...] = (Matcher("job", "=", "failsoft"),)
    """Picks the service's scrape targets."""
    group_by: tuple[str, ...] = ()
    """Target labels, such as `cluster`, that tell one deployment from another."""

    def __post_init__(self) -> None:
        if not re.fullmatch(_NAME, self.prefix):
            raise InputError(f"prefix {self.prefix!r}: use letters, digits and underscores")
        for label in (*self.group_by, *(matcher.label for matcher in self.selector)):
            if not re.fullmatch(_NAME, label) or label.startswith("__"):
                raise InputError(f"{label!r} is not a label name")
            if label in TAKEN_LABELS:
                raise InputError(
                    f"label {label!r}: the metrics or rules already use it; "
                    "name a target label such as cluster or namespace"
                )

    def metric(self, name: str) -> str:
        """`jobs` as `failsoft_jobs`."""
        return f"{self.prefix}_{name}"

    def matchers(self, *more: str) -> str:
        """The selector and `more`, in braces."""
        return "{" + ", ".join([*map(str, self.selector), *more]) + "}"

    def series(self, name: str, *matchers: str) -> str:
        """`jobs` and `state="dead"` as `failsoft_jobs{job="failsoft", state="dead"}`."""
        return self.metric(name) + self.matchers(*matchers)

    def labels(self, *own: str) -> str:
        """The grouping labels and `own`, in parentheses, to follow `by` or `on`."""
        return "(" + ", ".join([*self.group_by, *own]) + ")"


def parse_selector(text: str) -> tuple[Matcher, ...]:
    """`job="shop", env=~"prod|staging"`, with or without braces."""
    rest = text.strip().removeprefix("{").removesuffix("}").strip()
    matchers: list[Matcher] = []
    while rest or not matchers:
        match = _MATCHER.match(rest)
        if match is None:
            raise InputError(f'selector {text!r}: expected matchers such as job="checkout"')
        try:
            matchers.append(Matcher(match[1], match[2], json.loads(match[3])))
        except json.JSONDecodeError:
            raise InputError(f"selector {text!r}: write a backslash in a value twice") from None
        rest = rest[match.end() :]
    return tuple(matchers)
