"""ADRL's calls that set the gains of the firmware's four loops."""

from offline.mock.dispatch import rpc
from offline.mock.world import World

Gains = tuple[float, float, float]


def _serve_gains(wire_name: str, **fields: str) -> None:
    """Serve one of the calls that set a loop's gains. `fields` says where each term goes."""

    @rpc(wire_name)
    async def set_gains(world: World, kp: Gains, ki: Gains, kd: Gains, name: str) -> None:
        terms = {"kp": kp, "ki": ki, "kd": kd}
        if any(any(terms[term]) for term in terms.keys() - fields.keys()):
            raise NotImplementedError(f"the mock models only {' and '.join(fields)} of this loop")
        for term, field in fields.items():
            world.vehicle(name).set(field, terms[term])
        world.vehicle(name).set("fresh", 1)


_serve_gains("setAngleRateControllerGains", kp="kp", ki="ki", kd="kd")
_serve_gains("setAngleLevelControllerGains", kp="level_kp")
_serve_gains("setVelocityControllerGains", kp="velocity_kp", ki="velocity_ki")
_serve_gains("setPositionControllerGains", kp="position_kp")
