"""One word for each node of the map, judged only from what the service sees."""

from failsoft_lab.control_room.readings import WINDOW_SECONDS, ProviderReadings, ServiceReadings

TROUBLE_SHARE = 0.05
# One failure is any provider's bad luck. A rate is extrapolated, hence not exactly two.
TROUBLE_PER_SECOND = 1.5 / WINDOW_SECONDS
SLOW_SHARE_OF_TIMEOUT = 0.75


def provider_health(*, enabled: bool, breaker: str, readings: ProviderReadings | None) -> str:
    if not enabled:
        return "off"
    if breaker != "closed":
        return "cut_off" if breaker == "open" else "probing"
    if readings is None:
        return "unknown"
    if _is_trouble(readings.failed, readings.sent):
        return "failing"
    if _is_trouble(readings.no_room, readings.sent + readings.unsent):
        return "full"
    if readings.share_of_timeout >= SLOW_SHARE_OF_TIMEOUT:
        return "slow"
    return "healthy" if readings.sent else "idle"


def service_health(*, storage_up: bool, selling: bool, readings: ServiceReadings | None) -> str:
    if not selling:
        return "off"
    if not storage_up:
        return "erring"
    if readings is None:
        return "unknown"
    requests = readings.requests
    if _is_trouble(readings.errors * requests - readings.shed, requests):
        return "erring"
    if _is_trouble(readings.shed, requests):
        return "shedding"
    if _is_trouble(readings.partial * requests, requests):
        return "degraded"
    return "healthy" if requests else "idle"


def _is_trouble(bad_per_second: float, all_per_second: float) -> bool:
    return bad_per_second >= max(TROUBLE_PER_SECOND, TROUBLE_SHARE * all_per_second)
