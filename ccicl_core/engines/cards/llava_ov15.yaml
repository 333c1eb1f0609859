# LLaVA-OneVision-1.5-8B. The keys are explained in docs/models.md.
cell_pixels: 28
cell_tokens: 1
answer_logits: false  # Public copies of its remote code take no logits_to_keep.
