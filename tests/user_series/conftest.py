import pytest


@pytest.fixture
def unrendered(monkeypatch):
    """Lay figures out, but write only their stamps. Rendering takes half of a small ``icldyn pdf``."""
    monkeypatch.setattr("icldyn.figures.draw.render", lambda figure, kind, stamp: stamp.encode())
