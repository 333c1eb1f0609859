import os
import subprocess
import sys
from pathlib import Path

import pytest

from ccicl_core.files import discreet, locked, replacing, write_whole

pytestmark = pytest.mark.usefixtures("cwd")


def test_a_private_file_stays_private_also_while_it_is_replaced():
    Path("secret").touch(0o600)
    with replacing(Path("secret"), sync=True) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600
    assert Path("secret").stat().st_mode & 0o777 == 0o600


def test_what_a_kill_left_half_written_is_removed_and_what_is_being_written_is_not():
    code = "with replacing(Path('out/a')): os._exit(0)"
    subprocess.run([sys.executable, "-c", f"from ccicl_core.files import *\n{code}"], check=True)
    assert len(list(Path("out").iterdir())) == 1
    with replacing(Path("out/b")):
        write_whole(Path("out/c"), b"")
    assert sorted(path.name for path in Path("out").iterdir()) == ["b", "c"]


def test_another_account_can_take_a_lock():
    with locked(Path(".lock")):
        assert Path(".lock").stat().st_mode & 0o666 == 0o666


def test_a_stored_path_shows_nothing_above_the_working_folder_or_the_source(cwd):
    assert discreet(cwd / "photos/a.png", cwd / "photos") == Path("photos/a.png")
    assert discreet(Path("/home/ada/acme/photos/bolt/a.png"), Path("/home/ada/acme/photos")) == Path(
        "photos/bolt/a.png"
    )
