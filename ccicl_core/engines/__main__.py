"""python -m ccicl_core.engines train|serve: what `make setup-train` and `make setup-serve` run."""

import argparse
import sys
import sysconfig
from pathlib import Path

from ccicl_core.engines.environments import SERVE, TRAIN
from ccicl_core.engines.nvidia import has_gpu
from ccicl_core.errors import FAILURES


def main() -> int:
    environments = {environment.name: environment for environment in (TRAIN, SERVE)}
    parser = argparse.ArgumentParser(
        "python -m ccicl_core.engines", description="Install swift or vLLM, and put it on PATH."
    )
    parser.add_argument("name", choices=environments)
    environment = environments[parser.parse_args().name]
    scripts = Path(sysconfig.get_path("scripts"))
    if environment is SERVE and not has_gpu():
        print("No NVIDIA GPU found, and this vLLM needs one. `python -m serve` works without.", file=sys.stderr)
    try:
        environment.build()
        environment.link(scripts)
    except FAILURES as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print(f"`{environment.command}` is ready, after: source {scripts / 'activate'}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
