"""Headless Chromium from PATH, with no network."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

PROGRAM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium(may_reach: str = "localhost") -> Iterator[Browser]:
    if not PROGRAM:
        raise RuntimeError("this needs Chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {may_reach}"]
        with playwright.chromium.launch(executable_path=PROGRAM, args=flags) as browser:
            yield browser
