# The recipe `tuned` for SmolVLM-256M; see docs/training.md. It needs no GPU.
#
#   make setup-train && source .venv/bin/activate
#   python -m data_prep build solar --recipe tuned --out data/tuned
#   swift sft --config swift_configs/tuned_smolvlm.yaml      # from ms-swift 4.1 on, leave out `--config`
model: HuggingFaceTB/SmolVLM-256M-Instruct
model_type: ccicl_smolvlm
template: ccicl_smolvlm
use_hf: true
check_model: false  # The check calls ModelScope, even with use_hf.
model_kwargs:
  # Every image is scaled to this multiple of 64. 256 is about three times as fast and sees much less. Plain
  # `vllm serve` takes only the native 512; `python -m serve` takes any.
  smolvlm_image_size: 512
external_plugins:
  - swift_configs/plugins/launch.py
  - swift_configs/plugins/check_rows.py
  - swift_configs/plugins/wiring.py
  - swift_configs/plugins/smolvlm.py
  - swift_configs/plugins/vision_cache.py  # Only saves time.

dataset: data/tuned/train.jsonl
split_dataset_ratio: 0
strict: true  # Otherwise swift swaps an over-long or broken row for another, without a word.
output_dir: output/tuned_smolvlm
save_strategy: steps
logging_steps: 1
report_to: none

torch_dtype: float32
fp16: false  # swift would turn it on for float32 weights.
max_length: 4096  # A row has seven pictures.
seed: 42
data_seed: 42
lora_rank: 128  # two attention heads
lora_alpha: 128
lora_dropout: 0.0
# The attention of layers 3 to 12.
target_regex: '^model\.text_model\.layers\.([3-9]|1[0-2])\.self_attn\.[qkvo]_proj$'

# wiring.py sets the first weights, and these train the layers that match. They were chosen on SmolVLM.
num_train_epochs: 1
per_device_train_batch_size: 1
gradient_accumulation_steps: 1
learning_rate: 4.0e-4
lr_scheduler_type: linear
warmup_ratio: 0.05
weight_decay: 0.0  # It would undo the wiring.
adam_beta1: 0.9
adam_beta2: 0.95
max_grad_norm: 1.0

# These save time and change no result.
gradient_checkpointing: false
use_logits_to_keep: true
dataloader_num_workers: 0
