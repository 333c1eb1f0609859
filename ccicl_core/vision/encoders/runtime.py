"""Loads OpenVINO without its telemetry, and compiles a graph for this CPU."""

import os
import sys
from typing import Any

# Importing this package imports its model converter, which reports that to Intel. We need no converter.
_CONVERTER = "openvino.tools.ovc"
_is_hidden = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
import openvino  # noqa: E402
from openvino import opset13 as ops  # noqa: E402

if _is_hidden:
    del sys.modules[_CONVERTER]

from ccicl_core.parallel import count_cores  # noqa: E402

__all__ = ["Node", "compile_graph", "ops", "precision"]

Node = Any
VARIABLE = "CCICL_BFLOAT16"


def precision() -> str:
    """bfloat16 is about twice as fast where the CPU has it, but verdicts would then differ between machines."""
    is_wanted = os.environ.get(VARIABLE, "0") not in ("", "0")
    return "bf16" if is_wanted and "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"


def compile_graph(inputs: list[Node], result: Node, number_type: str) -> Any:
    """A core for each picture is quicker than all cores on one."""
    cores = count_cores()
    settings = {"NUM_STREAMS": cores, "INFERENCE_NUM_THREADS": cores, "ENABLE_CPU_PINNING": False}
    graph = openvino.Model([result], inputs)
    return openvino.Core().compile_model(graph, "CPU", {**settings, "INFERENCE_PRECISION_HINT": number_type})
