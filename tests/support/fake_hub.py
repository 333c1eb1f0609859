"""A loopback stand-in for the Hugging Face Hub, with one gated data set."""

import json
import re
from urllib.parse import unquote, urlsplit

from tests.support.fake_server import LoopbackServer, QuietHandler

REPOSITORY = "datasets/raidium/RadImageNet-VQA"
TOKEN = "hf_accepted"


class FakeHub(LoopbackServer):
    def __init__(self, folder):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.parquet")}
        self.fetched = set()


class _Handler(QuietHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        if path == f"/api/{REPOSITORY}":
            self.reply(200, json.dumps({"id": REPOSITORY}).encode())
        elif path.startswith(f"/api/{REPOSITORY}/tree/main"):
            listing = [{"type": "file", "path": name, "size": len(files[name]), "oid": name} for name in files]
            self.reply(200, json.dumps(listing).encode())
        elif (name := path.removeprefix(f"/{REPOSITORY}/resolve/main/")) not in files:
            self.reply(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.reply(401, b"{}", {"X-Error-Code": "GatedRepo"})
        else:
            self.server.fetched.add(name)
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            self.reply(206, files[name][first : last + 1])
