import subprocess
import sys

import pytest

SLOW_TO_LOAD = {"av", "matplotlib", "numpy", "openai", "PIL", "pyarrow", "pydantic"}


@pytest.mark.parametrize("package", ["ccicl", "data_prep", "eval_client", "serve"])
def test_help_loads_no_slow_library(package):
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", package, "--help"], capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith("usage:")
    assert "argparse" in loaded
    assert not loaded & SLOW_TO_LOAD
