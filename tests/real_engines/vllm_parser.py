"""Reads argument lists as `vllm serve` does. Run in vLLM's environment: python vllm_parser.py IN OUT."""

import json
import sys
from pathlib import Path

import vllm.platforms
from vllm.platforms.cpu import CpuPlatform

vllm.platforms._current_platform = CpuPlatform()  # The parser's defaults need a platform, and this wheel finds none.

from vllm.entrypoints.cli.serve import ServeSubcommand  # noqa: E402
from vllm.utils.argparse_utils import FlexibleArgumentParser  # noqa: E402

parser, serve = FlexibleArgumentParser(), ServeSubcommand()
serve.subparser_init(parser.add_subparsers(dest="subparser"))
results = {"version": vllm.__version__}
for name, arguments in json.loads(Path(sys.argv[1]).read_bytes()).items():
    try:
        parsed = parser.parse_args(arguments)
        serve.validate(parsed)
        results[name] = vars(parsed)
    except SystemExit:
        results[name] = None
Path(sys.argv[2]).write_text(json.dumps(results, default=str))
