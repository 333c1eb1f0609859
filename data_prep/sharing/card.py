"""An export's README.md, which the Hugging Face Hub shows as its dataset card."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml
from jinja2 import Template

from ccicl_core.grouping import grouped
from ccicl_core.markdown import markdown_text
from data_prep.episodes.baselines import policies_for
from data_prep.flag_values import Split
from data_prep.manifest import Manifest
from data_prep.rows import Row
from data_prep.sharing.layout import Export

_ALLOWS_SHARING = re.compile(r"\bCC[ -]BY(?:-NC)?(?:-SA)?[ -][234]\.0|\bCC0[ -]1\.0|\bApache[ -]2\.0")


def licence_of(manifest: Manifest) -> str | None:
    """The Hub's name for the one that its credit names, if that allows sharing changed copies."""
    found = set(_ALLOWS_SHARING.findall(manifest.spec.get("credit", "")))
    return found.pop().lower().replace(" ", "-") if len(found) == 1 else None


def dataset_card(export: Export, rows: Mapping[Split, Sequence[Row]], edited: Sequence[str]) -> str:
    manifest, episodes = export.manifest, {split: grouped(rows[split], lambda r: r.meta.episode) for split in rows}
    front = {
        "pretty_name": f"CC-ICL: {manifest.spec.get('name')}",
        "license": licence_of(manifest) or "other",
        "task_categories": ["visual-question-answering"],
        "configs": [
            {"config_name": "default", "data_files": [{"split": s, "path": f"data/{s}-*"} for s in export.shards]}
        ],
    }
    tests = episodes["test"].values()
    blind = {
        name: 100 * sum(all(policy(row) == row.answer for row in episode) for episode in tests) / len(tests)
        for name, policy in (policies_for(rows["test"][0]) if tests else {}).items()
    }
    template = Template(Path(__file__).with_name("card.md").read_text("utf-8"), trim_blocks=True)
    options = manifest.options.model_dump(exclude_defaults=True) | {"seed": manifest.options.seed}
    body = template.render(
        export=export,
        spec=manifest.spec,
        options=", ".join(f"{name} {value}" for name, value in options.items()),
        episodes=episodes,
        rows=rows,
        blind=blind,
        edited=edited,
        may_be_shared=licence_of(manifest),
        text=markdown_text,
    )
    return f"---\n{yaml.safe_dump(front, sort_keys=False)}---\n{body}\n"
