"""Asks Compose's Grafana for every dashboard, and runs every panel's query through it.

    docker compose exec -T lab python - < compose/query_grafana.py

It fails on a dashboard that was not provisioned, a query that errs, and a dashboard with no data.
"""

import asyncio
import sys
from collections import Counter

from failsoft_dashboards.catalog import panel_queries
from failsoft_lab.clients.json_api import JsonApi


async def main() -> int:
    with_data: Counter[str] = Counter()
    async with JsonApi("Grafana", "http://grafana:3000") as grafana:
        for panel in panel_queries():
            query = {
                "refId": "A",
                "datasource": {"type": "prometheus", "uid": "prometheus"},
                "expr": panel.expr,
                "range": True,
                "intervalMs": 1000,
                "maxDataPoints": 300,
            }
            request = {"from": "now-5m", "to": "now", "queries": [query]}
            result = (await grafana.call("POST", "/api/ds/query", request))["results"]["A"]
            if result.get("error"):
                sys.exit(f"{panel.dashboard}, {panel.panel}: {result['error']}")
            # A frame's first column is the time, and its NaNs come as null.
            columns = (c for frame in result.get("frames", []) for c in frame["data"]["values"][1:])
            with_data[panel.dashboard] += any(v is not None for column in columns for v in column)
        for uid, count in with_data.items():
            await grafana.call("GET", f"/api/dashboards/uid/{uid}")
            print(f"{uid}: {count} queries have data")
    return 0 if all(with_data.values()) else 1


sys.exit(asyncio.run(main()))
