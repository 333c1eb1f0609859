# InternVL3.5-8B. The keys are explained in docs/models.md.
cell_pixels: 448
cell_tokens: 256
answer_logits: true
