"""One JSON object a line on standard error, with the trace id of the request that caused it."""

import logging

import structlog
from structlog.typing import EventDict, WrappedLogger

from failsoft.telemetry.tracing import current_trace_id


def _add_trace_id(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    if trace_id := current_trace_id():
        event["trace_id"] = trace_id
    return event


def json_formatter() -> logging.Formatter:
    return structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.processors.TimeStamper("iso", key="at"),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.stdlib.ExtraAdder(),
            _add_trace_id,
            structlog.processors.format_exc_info,
        ],
        processor=structlog.processors.JSONRenderer(),
    )


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(json_formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("failsoft").setLevel(logging.INFO)
