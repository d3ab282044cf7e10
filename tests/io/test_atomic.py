"""Every file that fastcs writes is whole or as it was, however the writing ends."""

import errno
import os
import signal
from pathlib import Path

import pytest

from fastcs.io.atomic import replacing
from tests.study.helpers import start_python

WRITE_AND_WAIT = """
import pathlib, signal, sys, time
from fastcs.io.atomic import replacing
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup would have it ignored
with replacing(pathlib.Path(sys.argv[1])) as stream:
    stream.write(b"new")
    print("writing", flush=True)
    time.sleep(60)
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    return tmp_path / "a.csv"


def assert_untouched(path):
    assert {file.name: file.read_text() for file in path.parent.iterdir()} == {"a.csv": "old"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft_and_still_ends_the_program(path, number):
    with start_python("-c", WRITE_AND_WAIT, path) as process:
        assert process.stdout.readline() == "writing\n"
        process.send_signal(number)
        assert process.communicate() == ("", "")
    assert process.returncode == -number
    assert_untouched(path)


def test_a_programs_own_handler_is_left_alone(path):
    caught = []
    earlier = signal.signal(signal.SIGTERM, lambda *_: caught.append(1))
    try:
        with replacing(path) as stream:
            signal.raise_signal(signal.SIGTERM)
            stream.write(b"new")
    finally:
        signal.signal(signal.SIGTERM, earlier)
    assert (caught, path.read_text()) == ([1], "new")


def test_a_failed_write_names_the_file(path):
    with pytest.raises(OSError, match=r"No space.*a\.csv"), replacing(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with pytest.raises(FileNotFoundError, match=r"b\.csv"), replacing(path.parent / "no" / "b.csv"):
        pass
    assert_untouched(path)


def test_a_device_is_written_to_and_not_replaced():
    with replacing(Path(os.devnull)) as stream:
        stream.write(b"new")
    assert Path(os.devnull).is_char_device()
