"""pytest's plugin, which gives every test suite the fixture `adrl_mock`.

pytest loads this in every project of the environment. So it stands outside the package
`hjb_racer`, and imports that only for a test that asks for the fixture.
"""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hjb_racer import Mock


def pytest_configure(config: pytest.Config) -> None:
    """Make the fixture's marker known."""
    config.addinivalue_line("markers", "adrl_mock(...): the arguments of hjb_racer.mock")


@pytest.fixture
def adrl_mock(request: pytest.FixtureRequest) -> Iterator["Mock"]:
    """A mock ADRL on a free loopback port. `@pytest.mark.adrl_mock(...)` gives its options.

    If the test fails, its report shows the calls that the mock refused.
    """
    import hjb_racer

    marker = request.node.get_closest_marker("adrl_mock") or pytest.mark.adrl_mock.mark
    report = partial(request.node.add_report_section, "call", "mock ADRL")
    with hjb_racer.mock(*marker.args, **{"on_note": report, **marker.kwargs}) as running:
        yield running
