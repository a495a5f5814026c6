"""A checkpoint is a NumPy .npz of plain arrays, one of them a JSON header, and holds no pickle."""

import zlib
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from zipfile import BadZipFile

import msgspec
import numpy as np
from numpy.lib.npyio import NpzFile

from policies.controller import ThrustPolicy
from policies.drone import ADRL_DRONE, Drone
from policies.line_follower import LineFollower
from policies.network import NetworkPolicy
from policies.observations.catalog import OBSERVATIONS, Observation
from policies.table import TablePolicy
from tracks.base.arrays import Array
from tracks.base.errors import InputError
from tracks.base.jsonfile import Versioned
from tracks.base.writing import writing
from tracks.files import TrackDocument

FORMAT_VERSION = 2
"""Version 1 lacks `both_pads`, `drone` and `commands`, and means what their defaults say."""
MAX_BYTES = 2_000_000_000
"""A checkpoint may be this large once it is unpacked."""


Kind = Literal["table", "network", "gains", "switching"]


class Input(msgspec.Struct, frozen=True):
    """A file that a run read, by its name without a folder and the SHA-256 of its bytes."""

    name: str
    sha256: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class Header(msgspec.Struct, frozen=True, kw_only=True):
    """The header says what kind of policy a checkpoint holds, and how that was made."""

    version: int = FORMAT_VERSION
    kind: Kind
    observes: str
    """This is a name in `policies.observations.catalog`."""
    stage: str
    command: str
    seed: int
    commit: str
    track: TrackDocument | None = None
    """A specialist is tuned to this track."""
    both_pads: bool = False
    """Whether a specialist was tuned from the second drone's pad too."""
    drone: Drone = ADRL_DRONE
    """The policy was trained on this drone, and is flown with it as the model."""
    commands: Literal["thrust"] = "thrust"
    """This is the kind of command that the policy gives."""
    config: dict[str, Any] | None = None
    """These are the sections of the run's whole config, with those of the stages before it."""
    start: Input | None = None
    """The run began from this checkpoint, which its config does not make again."""
    records: tuple[Input, ...] = ()
    """The policy was adapted to these flight records."""
    ranks: int = 1
    """So many processes trained it together."""
    figures: dict[str, Any] = {}
    """Training measured these on this very policy."""
    complete: bool = True
    """It is False if the stage had iterations left to run."""


class Checkpoint(NamedTuple):
    """A checkpoint is a trained policy's header and its named arrays."""

    header: Header
    arrays: dict[str, Array]

    def policy(self) -> ThrustPolicy:
        """Build the policy that the arrays hold, or raise ValueError or KeyError."""
        header = self.header
        if header.kind == "table":
            return TablePolicy.from_arrays(self.arrays, header.drone)
        if header.kind == "network":
            observation = OBSERVATIONS[header.observes]
            return NetworkPolicy.from_arrays(observation, self.arrays, header.drone)
        return LineFollower.from_arrays(self.arrays, header.kind == "switching", header.drone)

    def is_network_with(self, observation: Observation) -> bool:
        """Return whether the policy is a network that takes this observation."""
        return (self.header.kind, self.header.observes) == ("network", observation.name)

    def save(self, path: Path, *, replace: bool = False) -> None:
        """Write the file whole or not at all. One that exists is an error, unless `replace`."""
        header = np.frombuffer(msgspec.json.encode(self.header), np.uint8)
        with writing(path, replace=replace) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, header=header, **self.arrays)


def load_checkpoint(path: Path) -> Checkpoint:
    """Read and check a checkpoint file. One that is unreadable or damaged raises `InputError`."""
    try:
        with path.open("rb") as file, NpzFile(file) as archive:
            assert archive.zip
            if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to over {MAX_BYTES // 10**9} GB")
            if "header" not in archive:
                raise InputError(
                    f"{path} is not an hjb-racer checkpoint. Use a file from `hjb-racer train`."
                )
            arrays = {name: np.asarray(archive[name]) for name in archive}
        header = arrays.pop("header").tobytes()
        if (version := msgspec.json.decode(header, type=Versioned).version) > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}. Upgrade hjb-racer to open it.")
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds numbers that are not finite")
        checkpoint = Checkpoint(msgspec.json.decode(header, type=Header), arrays)
        checkpoint.policy()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except BadZipFile as error:
        raise InputError(
            f"{path} is truncated, or is not a checkpoint. Copy it again, or use a file that "
            "`hjb-racer train` wrote."
        ) from error
    except (ValueError, TypeError, KeyError, EOFError, zlib.error, msgspec.DecodeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"The checkpoint {path} is damaged: {cause}. Copy it again.") from error
    return checkpoint
