"""Makes a resumed run go on as the unbroken one would have.

- To skip the finished batches swift builds a new data loader, and does not tell it the epoch. From the second epoch on,
  that one shuffles as the first did, so some rows come twice and others never.
- Ranks on a CPU load the optimiser to the device `cpu:0`, which torch does not know by that name.
"""

from typing import Any

import torch
from swift.trainers import Seq2SeqTrainer


def _loader_for_this_epoch(self: Any, skip_batches: int = 0) -> Any:
    loader = _loader(self, skip_batches=skip_batches)
    shuffler = getattr(getattr(loader, "batch_sampler", None), "batch_sampler", None)  # inside the one that skips
    if skip_batches and shuffler is not None:
        shuffler.set_epoch(int(self.state.epoch))
    return loader


def _stay_on_cpu(storage: Any, location: str) -> Any:
    return storage if location.startswith("cpu:") else None


torch.serialization.register_package(11, lambda _: None, _stay_on_cpu)  # just after torch's own for the CPU
_loader, Seq2SeqTrainer.get_train_dataloader = Seq2SeqTrainer.get_train_dataloader, _loader_for_this_epoch
