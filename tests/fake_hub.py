"""A loopback stand-in for the Hugging Face Hub, with one gated data set."""

import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from tests.fake_server import LoopbackServer

REPOSITORY = "datasets/raidium/RadImageNet-VQA"
TOKEN = "hf_accepted"


class FakeHub(LoopbackServer):
    def __init__(self, folder):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.parquet")}
        self.fetched = set()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        if path == f"/api/{REPOSITORY}":
            self._send(200, json.dumps({"id": REPOSITORY}).encode())
        elif path.startswith(f"/api/{REPOSITORY}/tree/main"):
            listing = [{"type": "file", "path": name, "size": len(files[name]), "oid": name} for name in files]
            self._send(200, json.dumps(listing).encode())
        elif (name := path.removeprefix(f"/{REPOSITORY}/resolve/main/")) not in files:
            self._send(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            self._send(401, b"{}", {"X-Error-Code": "GatedRepo"})
        else:
            self.server.fetched.add(name)
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            self._send(206, files[name][first : last + 1])

    def _send(self, status, content, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
