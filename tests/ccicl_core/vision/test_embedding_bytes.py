import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ccicl_core.vision.encoders.cache import as_bytes, from_bytes


def test_threads_can_read_embeddings_while_garbage_is_collected():
    embeddings = np.arange(24, dtype=np.int8).reshape(2, 3, 4)
    content, threshold = as_bytes(embeddings), gc.get_threshold()

    def read(depth):  # Python 3.11 notices only threads that stand at different depths.
        return read(depth - 1) if depth else from_bytes(content)

    gc.callbacks.append(lambda *_: time.sleep(1e-5))  # lets another thread in
    gc.set_threshold(3, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(read, range(40)))
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.pop()
    assert all(np.array_equal(copy, embeddings) for copy in found)
