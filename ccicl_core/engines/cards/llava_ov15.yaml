# LLaVA-OneVision-1.5-8B. The keys are the fields of Card, in ../models.py.
family: {model_type: [llava_onevision1_5]}
gigabytes: 17.1
cell_pixels: 28
cell_tokens: 1
answer_logits: false  # Public copies of its remote code take no logits_to_keep.
