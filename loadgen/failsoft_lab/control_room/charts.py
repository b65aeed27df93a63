"""Runs a dashboard's own queries, as Grafana would, for the page to draw."""

import asyncio
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

from failsoft_alerts.scope import Scope
from failsoft_dashboards.catalog import DashboardJson, interpolate, load_dashboards
from failsoft_lab.clients.prometheus import PrometheusClient
from failsoft_lab.control_room.asking import required
from failsoft_lab.control_room.history import Grid, History, Labels, Points, finite, labels_of
from failsoft_lab.control_room.readings import WINDOW_SECONDS
from failsoft_lab.control_room.service_map import Json
from failsoft_lab.control_room.sharing import Shared

SHARED_SECONDS = 2.0
SCRAPE_SECONDS = 1
SIGNIFICANT_DIGITS = 5


@dataclass(frozen=True)
class View:
    """What a viewer is looking at. Equal views share one answer."""

    uid: str
    panel_ids: frozenset[int]
    grid: Grid
    variables: frozenset[tuple[str, str]]


class Charts:
    def __init__(self, prometheus: PrometheusClient | None) -> None:
        self.dashboards = load_dashboards()
        self._prometheus = prometheus
        self._history = History()
        self._shared = Shared(SHARED_SECONDS)

    async def data(self, view: View) -> bytes:
        """JSON, encoded once for all who have this view."""
        return await self._shared.get(view, lambda: self._gather(view))

    async def _gather(self, view: View) -> bytes:
        dashboard, grid = self.dashboards[view.uid], view.grid
        chosen = _chosen(dashboard, dict(view.variables))
        panels = [p for p in dashboard["panels"] if p["id"] in view.panel_ids and "targets" in p]
        variables = [v for v in dashboard["templating"]["list"] if v["type"] == "query"]
        scraped, series, annotations, options = await asyncio.gather(
            self._points(f"max({Scope().series('provider_info')})", grid, {}),
            asyncio.gather(*(self._series(panel, grid, chosen) for panel in panels)),
            asyncio.gather(
                *(self._marks(a, grid, chosen) for a in dashboard["annotations"]["list"])
            ),
            asyncio.gather(*(self._options(variable, grid, chosen) for variable in variables)),
        )
        answer = {
            "times": list(grid.times),
            "scraped": bool(scraped),
            "panels": {panel["id"]: lines for panel, lines in zip(panels, series, strict=True)},
            "annotations": annotations,
            "variables": {
                variable["name"]: {"options": values, "chosen": chosen.get(variable["name"])}
                for variable, values in zip(variables, options, strict=True)
            },
        }
        return json.dumps(answer, separators=(",", ":")).encode()

    async def _series(self, panel: Json, grid: Grid, chosen: Mapping[str, str]) -> list[Json]:
        lines = []
        for target in panel["targets"]:
            points = await self._points(target["expr"], grid, chosen, instant=target["instant"])
            lines += [
                {
                    "refId": target["refId"],
                    "name": _named(target["legendFormat"], labels),
                    "values": [_rounded(values.get(at)) for at in grid.times],
                }
                for labels, values in points.items()
                if values
            ]
        return sorted(lines, key=lambda line: (line["refId"], line["name"]))

    async def _marks(self, annotation: Json, grid: Grid, chosen: Mapping[str, str]) -> Json:
        stretches = []
        for labels, values in (await self._points(annotation["expr"], grid, chosen)).items():
            for is_marked, run in groupby(grid.times, key=values.__contains__):
                if is_marked:
                    times = list(run)
                    title = _named(annotation["titleFormat"], labels)
                    stretches.append({"start": times[0], "end": times[-1], "title": title})
        return {
            "name": annotation["name"],
            "color": annotation["iconColor"],
            "stretches": stretches,
        }

    async def _options(self, variable: Json, grid: Grid, chosen: Mapping[str, str]) -> list[str]:
        series, label = variable["query"].removeprefix("label_values(")[:-1].rsplit(", ", 1)
        points = await self._points(f"group by ({label}) ({series})", grid, chosen)
        return sorted(value for labels in points for _, value in labels)

    async def _points(
        self, template: str, grid: Grid, chosen: Mapping[str, str], *, instant: bool = False
    ) -> Points:
        prometheus = required(self._prometheus)
        rate_seconds = max(WINDOW_SECONDS, grid.step + SCRAPE_SECONDS)
        expr = interpolate(
            template, rate_seconds=rate_seconds, range_seconds=grid.seconds, chosen=chosen
        )

        async def fetch() -> Points:
            if not instant:
                return await self._history.points(prometheus, expr, grid)
            samples = await prometheus.query(expr, grid.end)
            return {labels_of(s["metric"]): finite([s["value"]]) for s in samples}

        return await self._shared.get((expr, grid), fetch)


def _chosen(dashboard: DashboardJson, asked: Mapping[str, str]) -> dict[str, str]:
    """The value of each variable that is not set to All."""
    values = {
        variable["name"]: asked.get(variable["name"]) or variable["current"]["value"]
        for variable in dashboard["templating"]["list"]
        if variable["type"] == "query"
    }
    return {name: value for name, value in values.items() if value != "$__all"}


def _named(template: str, labels: Labels) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda found: dict(labels).get(found[1], ""), template)


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.{SIGNIFICANT_DIGITS}g}")
