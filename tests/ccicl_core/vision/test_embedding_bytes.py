import ast
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ccicl_core.vision.encoders.cache import as_bytes, from_bytes


def test_threads_that_read_embeddings_never_parse_at_the_same_time(monkeypatch):
    embeddings = np.arange(24, dtype=np.int8).reshape(2, 3, 4)
    literal_eval, parsing, at_once = ast.literal_eval, [], []

    def slowly(text):
        parsing.append(text)
        time.sleep(0.005)
        at_once.append(len(parsing))
        parsing.pop()
        return literal_eval(text)

    monkeypatch.setattr(ast, "literal_eval", slowly)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(from_bytes, [as_bytes(embeddings)] * 8))
    assert set(at_once) == {1}
    assert all(np.array_equal(copy, embeddings) for copy in found)
