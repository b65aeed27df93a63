"""Every rule. What shoppers or their money feel is a page; why it happens is a ticket."""

from failsoft_alerts.rules import (
    budgets,
    degradation,
    money,
    overload,
    provider_latency,
    providers,
    service,
)

GROUPS = (
    service.GROUP,
    budgets.AVAILABILITY,
    budgets.LATENCY,
    degradation.GROUP,
    overload.GROUP,
    money.GROUP,
    providers.GROUP,
    provider_latency.SLOW,
    provider_latency.PERCENTILES,
)
ALERTS = tuple(alert for group in GROUPS for alert in group.alerts)
