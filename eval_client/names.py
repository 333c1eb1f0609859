"""The values that flags take. It loads no library, so that --help is quick."""

DEFAULT_SEED = 42  # of a sample
