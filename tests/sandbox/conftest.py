import pytest

from tests.support.sandboxes import Bench, podman, podman_store, web  # noqa: F401

CONTAINER = pytest.param("container", marks=pytest.mark.heavy)


def _bench(request, tmp_path):
    image = request.getfixturevalue("podman") if request.param == "container" else None
    return Bench(request.param, tmp_path, image)


@pytest.fixture(params=["bubblewrap", "none", CONTAINER])
def bench(request, tmp_path):
    """Every sandbox."""
    return _bench(request, tmp_path)


@pytest.fixture(params=["bubblewrap", CONTAINER])
def confined(request, tmp_path):
    """Those that confine."""
    return _bench(request, tmp_path)
