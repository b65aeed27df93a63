"""Traces, at a cost that does not grow with the load.

Every admitted request has a trace id, for its logs, its error answer and its providers. Only so
many a second record spans. Nothing is exported unless an endpoint is set.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from opentelemetry import context, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import NonRecordingSpan, Span, SpanContext, SpanKind
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from failsoft.policies.bucket import TokenBucket
from failsoft.policies.deadline import Clock
from failsoft.settings.schema import TracingSettings
from failsoft.telemetry.recent_traces import RecentTraces

EXPORT_PATIENCE_SECONDS = 2


def current_trace_id() -> str | None:
    trace_id = trace.get_current_span().get_span_context().trace_id
    return trace.format_trace_id(trace_id) if trace_id else None


def exemplar_of(span: Span) -> dict[str, str] | None:
    if not span.is_recording():
        return None
    return {"trace_id": trace.format_trace_id(span.get_span_context().trace_id)}


class Tracing:
    def __init__(self, settings: TracingSettings, clock: Clock) -> None:
        self.recent = RecentTraces(settings.slow_request)
        resource = Resource.create({"service.name": "failsoft"})
        self._provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False)
        self._provider.add_span_processor(self.recent)
        if settings.endpoint:
            self._export_to(settings.endpoint)
        self.tracer = self._provider.get_tracer("failsoft")
        rate = settings.traces_per_second
        self._allowance = TokenBucket(rate, max(1, rate) if rate else 0, clock, full=True)
        self._propagator = TraceContextTextMapPropagator()
        self._random = Random()

    def start(self, name: str, kind: SpanKind, traceparent: str) -> Span:
        """The first span of a request or job in this process, recording if the rate allows."""
        parent = context.Context()
        if traceparent:
            parent = self._propagator.extract({"traceparent": traceparent})
        if self._allowance.take():
            return self.tracer.start_span(name, parent, kind)
        inherited = trace.get_current_span(parent).get_span_context().trace_id
        trace_id = inherited or self._random.getrandbits(128)
        return NonRecordingSpan(
            SpanContext(trace_id, self._random.getrandbits(64), is_remote=False)
        )

    @contextmanager
    def background(self, name: str, traceparent: str) -> Iterator[None]:
        span = self.start(name, SpanKind.CONSUMER, traceparent)
        with trace.use_span(span, end_on_exit=True, record_exception=False):
            yield

    def traceparent(self) -> str:
        carrier: dict[str, str] = {}
        self._propagator.inject(carrier)
        return carrier.get("traceparent", "")

    def close(self) -> None:
        """Flushes what it can. A dead collector must not hold up a shutdown."""
        flush = threading.Thread(target=self._provider.shutdown, daemon=True)
        flush.start()
        flush.join(EXPORT_PATIENCE_SECONDS)

    def _export_to(self, endpoint: str) -> None:
        # Imported here because it is slow to load and most labs never export.
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        url = endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
        exporter = OTLPSpanExporter(url, timeout=EXPORT_PATIENCE_SECONDS)
        self._provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=1000))
