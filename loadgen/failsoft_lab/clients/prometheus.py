"""Prometheus's HTTP API, as far as the lab uses it."""

from typing import Any, TypedDict, cast

from failsoft_lab.clients.json_api import JsonApi


class Alert(TypedDict):
    labels: dict[str, str]
    annotations: dict[str, str]
    state: str
    """`pending` or `firing`."""
    activeAt: str


class Sample(TypedDict):
    metric: dict[str, str]
    value: tuple[float, str]


class Series(TypedDict):
    metric: dict[str, str]
    values: list[tuple[float, str]]


class PrometheusClient(JsonApi):
    def __init__(self, url: str) -> None:
        super().__init__("Prometheus", url)

    async def alerts(self) -> list[Alert]:
        return cast("list[Alert]", (await self.data("alerts"))["alerts"])

    async def query(self, expr: str) -> list[Sample]:
        return cast("list[Sample]", (await self.data("query", query=expr))["result"])

    async def query_range(self, expr: str, start: float, end: float, step: float) -> list[Series]:
        data = await self.data("query_range", query=expr, start=start, end=end, step=step)
        return cast("list[Series]", data["result"])

    async def data(self, endpoint: str, **parameters: str | float) -> Any:
        query = {name: str(value) for name, value in parameters.items()}
        return (await self.call("GET", f"/api/v1/{endpoint}", query=query))["data"]
