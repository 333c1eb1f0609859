"""The processes that train together, and how they share the batch."""

import os
from dataclasses import dataclass

from ccicl_core.engines.environments import DEEPSPEED, TRAIN, Environment
from ccicl_core.engines.flag_values import LOOPBACK, Zero
from ccicl_core.engines.machine import Workload
from ccicl_core.engines.models import Model
from ccicl_core.engines.nvidia import gpus
from ccicl_core.errors import EngineError
from serve.address import claim_port

TORCHRUN_VARIABLES = ("NPROC_PER_NODE", "NNODES", "NODE_RANK", "MASTER_ADDR", "MASTER_PORT")
TORCHRUN_PORT = 29500


@dataclass(frozen=True)
class BatchSizes:
    per_device: int
    accumulation: int
    ranks: int

    @property
    def total(self) -> int:
        return self.per_device * self.accumulation * self.ranks


def share_batch(total: int, most_per_device: int, ranks: int) -> BatchSizes:
    """The batch closest to `total` rows that the ranks can share equally."""
    each = max(1, round(total / ranks))
    per_device = max(size for size in range(1, most_per_device + 1) if each % size == 0)
    return BatchSizes(per_device, each // per_device, ranks)


@dataclass(frozen=True)
class Ranks:
    """Named as in torchrun."""

    nproc_per_node: int = 1
    nnodes: int = 1
    node_rank: int = 0
    master_addr: str | None = None
    master_port: int | None = None
    deepspeed: Zero | None = None

    def __post_init__(self) -> None:
        if min(self.nproc_per_node, self.nnodes) < 1:
            raise EngineError("--nproc-per-node and --nnodes must be at least 1")
        if not 0 <= self.node_rank < self.nnodes:
            raise EngineError(f"--node-rank must be from 0 to {self.nnodes - 1}, as --nnodes is {self.nnodes}")
        if self.nnodes > 1 and not self.master_addr:
            raise EngineError("several nodes need --master-addr, the address of node 0")
        if self.master_port is not None and not 0 < self.master_port < 2**16:
            raise EngineError("--master-port must be from 1 to 65535")

    @property
    def count(self) -> int:
        return self.nproc_per_node * self.nnodes

    @property
    def uses_torchrun(self) -> bool:
        return self.count > 1 or self.deepspeed is not None

    @property
    def environment(self) -> Environment:
        return DEEPSPEED if self.deepspeed else TRAIN

    def check_hardware(self) -> None:
        if 0 < (visible := len(gpus())) < self.nproc_per_node:
            raise EngineError(f"--nproc-per-node {self.nproc_per_node} needs as many GPUs, and {visible} can be seen")

    def workload(self, model: Model) -> Workload:
        if not self.uses_torchrun:
            return Workload(model, self.environment)
        return Workload(model, self.environment, self.count if self.deepspeed == "zero3" else 1)

    def variables(self) -> dict[str, str | None]:
        """What makes swift start torchrun. Those that are None must not be inherited."""
        if not self.uses_torchrun:
            return dict.fromkeys(TORCHRUN_VARIABLES)
        port = self.master_port or (TORCHRUN_PORT if self.nnodes > 1 else claim_port())
        address = self.master_addr if self.nnodes > 1 else LOOPBACK
        values = (self.nproc_per_node, self.nnodes, self.node_rank, address, port)
        variables: dict[str, str | None] = dict(zip(TORCHRUN_VARIABLES, map(str, values), strict=True))
        if visible := gpus():
            # Given more GPUs than ranks, swift spreads each rank over several, or fails if they do not divide.
            variables["CUDA_VISIBLE_DEVICES"] = ",".join(visible[: self.nproc_per_node])
        elif "OMP_NUM_THREADS" not in os.environ:
            variables["OMP_NUM_THREADS"] = str(max(1, (os.cpu_count() or 1) // self.nproc_per_node))
        return variables
