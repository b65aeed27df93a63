"""Turns the dashboards' source into the JSON that Grafana and the control room draw."""

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from failsoft_alerts.objectives import Objectives
from failsoft_alerts.scope import Scope
from failsoft_dashboards.boards.degradation import degradation
from failsoft_dashboards.boards.money import money
from failsoft_dashboards.boards.overload import overload
from failsoft_dashboards.boards.overview import overview
from failsoft_dashboards.boards.providers import providers
from failsoft_dashboards.promql import Promql


def build_dashboards(
    scope: Scope,
    *,
    availability: float = Objectives.availability,
    latency_seconds: float = Objectives.latency_seconds,
) -> dict[str, str]:
    """The text of each dashboard, by its file name. The objectives are those of checkout."""
    encoder = JSONEncoder(sort_keys=True, indent=2)
    q = Promql(scope)
    boards = [
        overview(q, availability, latency_seconds),
        providers(q),
        degradation(q),
        overload(q),
        money(q),
    ]
    return {f"{board.uid}.json": encoder.encode(board) + "\n" for board in boards}
