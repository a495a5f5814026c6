import pytest
from matplotlib.figure import Figure


@pytest.fixture
def blank_pictures(monkeypatch):
    """Leave each run's picture blank, since drawing it takes longer than a small run trains."""
    monkeypatch.setattr("offline.training.rl.monitor.lap_picture", lambda *_, **__: Figure((1, 1)))


@pytest.fixture
def keep_latest(monkeypatch):
    """Keep the latest network, and not the best, which may be the one that the run began with."""
    monkeypatch.setattr("offline.training.rl.reinforcement._better", lambda _, latest: latest)
