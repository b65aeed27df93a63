"""What the trainer's pages need besides the lab's own routes for faults, traffic and drills."""

from fastapi import APIRouter, HTTPException

from failsoft.settings.flags import DEFENSES
from failsoft_lab.control_room.flags import Actor, Flip, flip, is_defense
from failsoft_lab.control_room.service_map import Json
from failsoft_lab.control_room.service_view import ServiceView
from failsoft_lab.simulators.faults import OPERATIONS, OperationFault


def router(service: ServiceView) -> APIRouter:
    routes = APIRouter()

    @routes.get("/fault-form")
    async def fault_form() -> Json:
        """The form is made from the simulators' own schema, so it offers every field they have."""
        fields = OperationFault.model_json_schema()["properties"]
        return {"operations": OPERATIONS, "fields": fields}

    @routes.get("/defenses")
    async def defenses() -> Json:
        flags = (await service.read("/admin/flags"))["flags"]
        return {"defenses": [flag for flag in flags if is_defense(flag["name"])]}

    @routes.put("/defenses/{name}")
    async def flip_defense(name: str, change: Flip, actor: Actor) -> Json:
        if name not in DEFENSES:
            raise HTTPException(404, f"There is no defense named {name!r}.")
        return await flip(service, name, change, actor)

    return routes
