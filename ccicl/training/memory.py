"""How much memory LoRA training takes on each GPU."""

from ccicl_core.engines.weights import Shape

TOWER_PARAMETERS = 700_000_000  # the largest among the shipped models, Qwen2.5-VL's
TOWER_BYTES_PER_TOKEN = 256_000  # one block's values for a token's four patches; it runs without gradients
BYTES_PER_LOGIT = 14  # in 16 bits, and thrice in 32: the copy, its log-softmax and the gradient
ANSWER_TOKENS = 4


def gigabytes(
    shape: Shape, *, tokens: int, rows: int, answer_logits: bool, number_bytes: int = 2, shards: int = 1
) -> dict[str, float]:
    """For `rows` at a time, with gradient checkpointing. `shards` is how many ranks ZeRO-3 splits the weights among."""
    parameters = shape.parameters + TOWER_PARAMETERS
    at_once = rows * tokens
    terms = {
        "weights": number_bytes * parameters / shards,
        # All that gradient checkpointing keeps
        "layer inputs": number_bytes * at_once * shape.hidden * shape.layers,
        # The layer that is being recomputed, its gradients and the attention mask
        "one layer": 4 * at_once * (12 * shape.hidden + 4 * shape.mlp + tokens),
        "vision tower": TOWER_BYTES_PER_TOKEN * at_once,
        "logits": BYTES_PER_LOGIT * shape.vocabulary * (rows * ANSWER_TOKENS if answer_logits else at_once),
    }
    return {name: size / 1e9 for name, size in terms.items()}
