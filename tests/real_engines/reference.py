"""What training computes for some rows, by swift's template and peft, in float32.

Run in the training environment: python reference.py CONFIG ADAPTER ROWS OUT.
"""

import json
import sys
from itertools import pairwise
from pathlib import Path

import torch
import yaml
from peft import PeftModel
from swift.arguments import BaseArguments

config, adapter, rows, out = map(Path, sys.argv[1:])
settings = {**yaml.safe_load(config.read_bytes()), "torch_dtype": "float32", "max_length": 40_000}
settings["external_plugins"] = [path for path in settings["external_plugins"] if "cache" not in path]
args = BaseArguments(**{key: value for key, value in settings.items() if key in BaseArguments.__dataclass_fields__})
base, processor = args.get_model_processor()
template = args.get_template(processor)
template.set_mode("train")
template.model = base
model = PeftModel.from_pretrained(base, adapter).eval()
template.register_post_encode_hook([model])


@torch.no_grad()
def first_token(encoded, prompt_length):
    inputs = template.data_collator([dict(encoded)])  # It takes keys out.
    inputs = {key: value for key, value in inputs.items() if key not in ("labels", "text_position_ids", "length")}
    logits = model(**inputs, logits_to_keep=torch.tensor([prompt_length - 1])).logits[0, 0]
    top = logits.log_softmax(-1).topk(20)
    return {"token": top.indices[0].item(), "log_probabilities": top.values.tolist()}


results = []
for row in json.loads(rows.read_bytes()):
    encoded = template.encode(row)
    length = max(at for at, (before, label) in enumerate(pairwise(encoded["labels"]), 1) if before == -100 != label)
    with model.disable_adapter():
        without = first_token(encoded, length)
    results.append({"ids": encoded["input_ids"][:length], "adapter": first_token(encoded, length), "base": without})
out.write_text(json.dumps(results))
