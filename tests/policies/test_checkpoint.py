import numpy as np
import pytest
from msgspec.structs import replace

from policies.catalog import SHIPPED, find_checkpoint
from policies.checkpoint import Checkpoint, load_checkpoint
from policies.table import TablePolicy
from tracks.base.errors import InputError


def test_shipped_checkpoints_are_small_and_say_what_made_them():
    assert sum(path.stat().st_size for path in SHIPPED.values()) < 5e6
    for name in SHIPPED:
        header = find_checkpoint(name).header
        assert header.command.startswith(f"hjb-racer train {header.stage} --seed {header.seed}")
        assert int(header.commit, 16)


def test_a_checkpoint_survives_a_round_trip(tmp_path):
    original = find_checkpoint("sl")
    original.save(tmp_path / "copy.npz")
    copy = load_checkpoint(tmp_path / "copy.npz")
    assert copy.header == original.header
    np.testing.assert_equal(copy.arrays, original.arrays)


def changed(name, header=None, **arrays):
    original = find_checkpoint(name)
    return Checkpoint(replace(original.header, **header or {}), original.arrays | arrays).save


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_bytes(SHIPPED["sl"].read_bytes()[:5000]), "truncated"),
        (lambda path: np.savez(path, weights=np.ones(3)), "not an hjb-racer checkpoint"),
        (lambda path: np.savez(path, header=np.array([{}])), "pickle"),
        (changed("sl", {"version": 99}), "version 99. Upgrade"),
        (changed("sl", **{"mean.1.bias": np.ones(7)}), "do not fit"),
        (changed("sl", **{"mean.1.bias": np.full(50, np.nan)}), "not finite"),
        (changed("hjb", x=np.zeros(3, "f4")), "does not fit its grid"),
    ],
)
def test_a_bad_checkpoint_is_named_for_what_it_is(tmp_path, write, cause):
    write(tmp_path / "bad.npz")
    with pytest.raises(InputError, match=cause):
        load_checkpoint(tmp_path / "bad.npz")


def test_the_table_interpolates_a_linear_function_exactly_and_holds_its_edges():
    axes = (np.array([0, 1, 4], np.float32),) * 6
    choices = sum(np.meshgrid(*axes, sparse=True)).astype(np.uint8)
    table = TablePolicy(axes, np.outer(range(25), [1, 2, -1]).astype(np.float32), choices)
    states = np.random.default_rng(0).uniform(-1, 5, (100, 6)).astype(np.float32)
    expected = np.outer(states.clip(0, 4).sum(axis=1), [1, 2, -1])
    np.testing.assert_allclose(table.look_up(states), expected, rtol=1e-5)
