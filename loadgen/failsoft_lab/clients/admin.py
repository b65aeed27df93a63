"""The service's admin API."""

from typing import TYPE_CHECKING, TypedDict, cast

from failsoft_lab.clients.json_api import JsonApi, segment

if TYPE_CHECKING:  # the domain loads pydantic, which a quick command has no time for
    from failsoft.domain.jobs import JobSummary


class Flag(TypedDict):
    name: str
    enabled: bool
    description: str
    reason: str | None
    actor: str | None
    changed_at: float | None
    expires_at: float | None


class AdminClient(JsonApi):
    def __init__(self, url: str, token: str) -> None:
        super().__init__("The service", url, token)

    async def flags(self) -> list[Flag]:
        return cast("list[Flag]", (await self.call("GET", "/admin/flags"))["flags"])

    async def set_flag(
        self,
        name: str,
        *,
        enabled: bool,
        reason: str,
        ttl_seconds: float | None = None,
        actor: str | None = None,
    ) -> Flag:
        fields = {"enabled": enabled, "reason": reason, "ttl_seconds": ttl_seconds, "actor": actor}
        body = {key: value for key, value in fields.items() if value is not None}
        return cast("Flag", await self.call("PUT", f"/admin/flags/{segment(name)}", body))

    async def jobs(self, state: str, limit: int) -> "list[JobSummary]":
        answer = await self.call("GET", "/admin/jobs", query={"state": state, "limit": str(limit)})
        return cast("list[JobSummary]", answer["jobs"])

    async def retry_job(self, job_id: str) -> None:
        await self.call("POST", f"/admin/jobs/{segment(job_id)}/retry")

    async def metrics(self) -> str:
        return (await self.read("/metrics")).decode()
