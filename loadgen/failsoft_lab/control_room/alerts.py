"""Prometheus's alerts as the page shows them."""

import hashlib
import json
from dataclasses import dataclass
from datetime import datetime

from failsoft_lab.clients.prometheus import Alert

ID_DIGITS = 16


@dataclass(frozen=True)
class ActiveAlert:
    id: str
    """Differs when the same alert fires again, so that it must be acknowledged again."""
    name: str
    severity: str
    firing: bool
    """Otherwise it is pending."""
    labels: dict[str, str]
    summary: str
    description: str
    since: float


def active_alerts(alerts: list[Alert]) -> list[ActiveAlert]:
    """Oldest first, so that a new alert does not move the one being clicked."""
    return sorted(map(_active, alerts), key=lambda alert: (alert.since, alert.id))


def _active(alert: Alert) -> ActiveAlert:
    labels = dict(alert["labels"])
    identity = json.dumps([labels, alert["activeAt"]], sort_keys=True)
    return ActiveAlert(
        id=hashlib.sha256(identity.encode()).hexdigest()[:ID_DIGITS],
        name=labels.pop("alertname"),
        severity=labels.pop("severity", ""),
        firing=alert["state"] == "firing",
        labels=labels,
        summary=alert["annotations"].get("summary", ""),
        description=alert["annotations"].get("description", ""),
        since=datetime.fromisoformat(alert["activeAt"]).timestamp(),
    )
