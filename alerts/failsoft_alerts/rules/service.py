"""Is the service there at all? Every other alert is silent when it is not."""

from failsoft_alerts.model import Group, Rule, alert
from failsoft_alerts.query import Query, lines


@alert("FailsoftServiceDown", "No replica of the service answers.", dashboard="overview")
def service_down(q: Query) -> list[Rule]:
    up = f"up{q.scope.matchers()}"
    # A deployment whose targets are gone has no series to say so, so remember that it had some.
    seen = f"last_over_time({up}[{q.profile.pick(drill='1m', production='6h')}])"
    known = f"{q.aggregate('count', seen, by=())} or absent(count({seen}))"
    lasting = q.profile.pick(drill="10s", production="3m")
    return [
        Rule(
            "page",
            lines(f"({known})", f"unless {q.on()}", f"{up} == 1"),
            lasting,
            f"For {lasting} Prometheus has reached no replica, or has had none to scrape.",
        )
    ]


@alert(
    "FailsoftReplicaDown",
    "One replica is down while others serve.",
    dashboard="overview",
    labels=("instance",),
)
def replica_down(q: Query) -> list[Rule]:
    up = f"max_over_time(up{q.scope.matchers()}[{q.profile.window}])"
    return [
        Rule(
            "ticket",
            lines(
                f"{q.aggregate('max', up, by=('instance',))} == 0", f"and {q.on()}", f"{up} == 1"
            ),
            q.profile.pick(drill="3s", production="5m"),
            "Prometheus cannot reach {instance}. The other replicas carry its load.",
        )
    ]


@alert("FailsoftStorageDown", "The database is failing.", dashboard="money")
def storage_down(q: Query) -> list[Rule]:
    return [
        Rule(
            "ticket",
            f"{q.latest('min', 'storage_up', by=())} == 0",
            q.profile.pick(drill="5s", production="2m"),
            "A replica cannot read or write the database, so it takes no order and runs no job.",
        )
    ]


GROUP = Group("service", (service_down, replica_down, storage_down))
