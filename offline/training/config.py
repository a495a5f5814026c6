"""A run's config: the defaults of its stage and of the earlier ones, with the user's changes."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any, NamedTuple

from offline.training.options import TrainOptions
from offline.training.stages import STAGES
from policies.checkpoint import Header
from policies.drone import Drone
from tracks.base.errors import InputError
from tracks.base.settings import Setting, changed, check_keys, settings_of, values_of


class Config(NamedTuple):
    """The settings of one run.

    Attributes:
        own: The stage's own record, which its function is given.
        earlier: The settings of the stages that it runs first, by their keys.
        departures: The values that differ from what the stage's other options would give.
    """

    own: Any
    earlier: dict[str, Setting]
    departures: dict[str, Any]

    @property
    def settings(self) -> list[Setting]:
        """Every setting, in the order of the stages."""
        return [*self.earlier.values(), *settings_of(self.own)]


def resolve_config(options: TrainOptions, drone: Drone, init: Header | None) -> Config:
    """Return the run's config, given the header of its `--init`. Refuse a wrong key or value."""
    stage = STAGES[options.stage]
    default = resolve_name(stage.config)
    if stage.config_for:
        default = resolve_name(stage.config_for)(options.track, drone, init)
    earlier_defaults = [] if init else list(_earlier_defaults(options.stage))
    _check_keys(options, _values([*earlier_defaults, default]))

    schedule = f"{stage.schedule}.iterations"
    own = _with_changes(default, options.shorthands | dict(options.changes), schedule)
    earlier = [changed(record, options.changes) for record in earlier_defaults]
    explained = _values([*earlier_defaults, _with_changes(default, options.shorthands, schedule)])
    values = _values([*earlier, own])
    return Config(
        own,
        {setting.key: setting for record in earlier for setting in settings_of(record)},
        {key: value for key, value in values.items() if value != explained[key]},
    )


def _earlier_defaults(name: str) -> Iterator[Any]:
    """Yield the default records of the stages that lead up to this one, the first one first."""
    if earlier := STAGES[name].starts_from:
        yield from _earlier_defaults(earlier)
        yield resolve_name(STAGES[earlier].config)


def _values(records: list[Any]) -> dict[str, Any]:
    return {key: value for record in records for key, value in values_of(record).items()}


def _with_changes(default: Any, changes: dict[str, Any], iterations_key: str) -> Any:
    """Return the changed record. Schedules that are not given stretch to fit the iterations."""
    if iterations_key in changes:
        default = default.for_run(values_of(changed(default, changes))[iterations_key])
    return changed(default, changes)


def _check_keys(options: TrainOptions, known: dict[str, Any]) -> None:
    from_nothing = [*_earlier_defaults(options.stage), resolve_name(STAGES[options.stage].config)]
    if idle := options.changes.keys() & _values(from_nothing).keys() - known.keys():
        raise InputError(
            f"{min(idle)} would have no effect, since this run starts from a trained policy. Leave "
            "it out, or put only the keys that --print-config shows for this run in a file."
        )
    check_keys(options.changes, known)
