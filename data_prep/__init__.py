"""From source images and videos to rows: samples, criteria, episodes, the prompt and media."""

from typing import TYPE_CHECKING

from ccicl_core.commands import lazy_exports
from ccicl_core.errors import DataError

__all__ = ["Context", "DataError", "Episode", "Sample", "build"]

if TYPE_CHECKING:
    from data_prep.building.builder import build
    from data_prep.episodes.episode import Episode
    from data_prep.episodes.samples import Sample
    from data_prep.specs.criteria import Context
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "build": "building.builder",
            "Context": "specs.criteria",
            "Episode": "episodes.episode",
            "Sample": "episodes.samples",
        },
    )
