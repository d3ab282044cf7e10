"""Set-up shared by tests/ and bench/: where the public data is, and seeded property tests."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Set for every test, so that none can try a download.
DATA = Path(os.environ.get("FASTCS_DATA") or Path(__file__).parent / "../shared/data").resolve()
os.environ["FASTCS_DATA"] = str(DATA)
os.environ["FASTCS_BACKGROUND_COMPILE"] = "0"  # the tests keep all cores busy
os.environ.setdefault("MPLBACKEND", "Agg")
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """These tests compile for long. At the end, they would leave the other cores idle."""
    items.sort(key=lambda item: "the_same_on_the_public_api" not in item.name)


@pytest.fixture(autouse=True)
def _doctest_folder(request):
    """The examples in docstrings may write files."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


def _existing(folder):
    if not folder.is_dir():
        reason = f"{folder} is absent; set FASTCS_DATA to the folder of public data sets"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session")
def data_folder():
    """Every test that reads a public data set, by name too, asks for this."""
    return _existing(DATA)


@pytest.fixture(scope="session")
def reference_folder(data_folder):
    return _existing(data_folder.parent / "reference")
