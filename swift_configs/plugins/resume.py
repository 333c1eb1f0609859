"""Makes a run that resumes in the middle of an epoch see the rows that it has not seen yet.

To skip the finished batches swift builds a new data loader, and does not tell it the epoch. From the second epoch on,
that one shuffles as the first did, so some rows come twice and others never.
"""

from typing import Any

from swift.trainers import Seq2SeqTrainer


def _loader_for_this_epoch(self: Any, skip_batches: int = 0) -> Any:
    loader = _loader(self, skip_batches=skip_batches)
    shuffler = getattr(getattr(loader, "batch_sampler", None), "batch_sampler", None)  # inside the one that skips
    if skip_batches and shuffler is not None:
        shuffler.set_epoch(int(self.state.epoch))
    return loader


_loader, Seq2SeqTrainer.get_train_dataloader = Seq2SeqTrainer.get_train_dataloader, _loader_for_this_epoch
