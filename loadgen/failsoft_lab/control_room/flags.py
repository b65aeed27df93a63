"""Flipping a flag in someone's name. Kill switches are the trainee's, defenses the trainer's."""

from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Depends, Header
from pydantic import BaseModel, ConfigDict, Field

from failsoft.settings.flags import DEFENSE_PREFIX
from failsoft_lab.control_room.service_map import Json
from failsoft_lab.control_room.service_view import ServiceView

NAMELESS = "control room"
LONGEST_NAME = 60


class Flip(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    enabled: bool
    reason: str
    ttl_seconds: float | None = Field(default=None, gt=0)


async def _actor(failsoft_name: Annotated[str, Header()] = "") -> str:
    """The viewer's own word for who they are, percent-encoded because a header is not Unicode."""
    return " ".join(unquote(failsoft_name).split())[:LONGEST_NAME] or NAMELESS


Actor = Annotated[str, Depends(_actor)]


def is_defense(flag: str) -> bool:
    return flag.startswith(DEFENSE_PREFIX)


async def flip(service: ServiceView, name: str, change: Flip, actor: str) -> Json:
    body = change.model_dump(exclude_none=True) | {"actor": actor}
    flag: Json = await service.change("PUT", f"/admin/flags/{quote(name, safe='')}", body)
    return flag
