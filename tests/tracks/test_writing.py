import errno

import pytest

from tracks.base.errors import InputError, RacerError
from tracks.base.writing import claim_unused, numbered, write_file, writing


def fill_the_disk(path, **options):
    with writing(path, **options) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_leaves_nothing_behind_and_the_old_contents_whole(tmp_path):
    path = tmp_path / "a.txt"
    with pytest.raises(RacerError, match=r"No space left.*Make room"):
        fill_the_disk(path)
    assert list(tmp_path.iterdir()) == []
    write_file(path, "old")
    with pytest.raises(RacerError):
        fill_the_disk(path, replace=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_of_two_writers_the_first_to_finish_keeps_the_name(tmp_path):
    path = tmp_path / "a.txt"

    def lose_the_race():
        with writing(path) as scratch:
            scratch.write_text("second")
            write_file(path, "first")

    with pytest.raises(InputError, match="exists"):
        lose_the_race()
    assert path.read_text() == "first"


def test_each_claim_gets_a_name_of_its_own(tmp_path):
    claimed = [claim_unused(numbered(tmp_path / "new" / "a.csv")).name for _ in range(3)]
    assert claimed == ["a.csv", "a-2.csv", "a-3.csv"]
