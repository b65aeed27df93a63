"""Keeps the latest degraded, failed or slow requests, for those who have no trace backend."""

from collections import deque
from typing import Any

from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor
from opentelemetry.trace import SpanKind, format_span_id, format_trace_id

TRACES_KEPT = 100
NANOSECONDS = 1e9
STATUS = "http.response.status_code"
DEGRADED = "failsoft.degraded"


class RecentTraces(SpanProcessor):
    def __init__(self, slow_seconds: float) -> None:
        self._slow_seconds = slow_seconds
        self._attempts_of: dict[int, list[ReadableSpan]] = {}
        self._kept: deque[list[ReadableSpan]] = deque(maxlen=TRACES_KEPT)

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        if span.kind is SpanKind.SERVER:
            self._attempts_of[span.context.span_id] = []

    def on_end(self, span: ReadableSpan) -> None:
        if span.kind is SpanKind.SERVER:
            attempts = self._attempts_of.pop(span.context.span_id)
            degraded = DEGRADED in (span.attributes or {})
            if degraded or not span.status.is_ok or _seconds(span) >= self._slow_seconds:
                self._kept.appendleft([span, *attempts])
        elif span.parent and span.parent.span_id in self._attempts_of:
            self._attempts_of[span.parent.span_id].append(span)

    def describe(self) -> list[dict[str, Any]]:
        return [
            {
                "trace_id": format_trace_id(request.context.trace_id),
                **_timing(request),
                "status": (request.attributes or {}).get(STATUS),
                "degraded": (request.attributes or {}).get(DEGRADED, ()),
                "spans": [_describe(span) for span in (request, *attempts)],
            }
            for request, *attempts in self._kept
        ]


def _seconds(span: ReadableSpan) -> float:
    return ((span.end_time or 0) - (span.start_time or 0)) / NANOSECONDS


def _timing(span: ReadableSpan) -> dict[str, Any]:
    start = (span.start_time or 0) / NANOSECONDS
    return {"name": span.name, "start": start, "duration": _seconds(span)}


def _describe(span: ReadableSpan) -> dict[str, Any]:
    return {
        "id": format_span_id(span.context.span_id),
        "parent_id": format_span_id(span.parent.span_id) if span.parent else None,
        **_timing(span),
        "error": not span.status.is_ok,
        "attributes": dict(span.attributes or {}),
        "events": [
            {
                "name": it.name,
                "at": it.timestamp / NANOSECONDS,
                "attributes": dict(it.attributes or {}),
            }
            for it in span.events
        ],
    }
