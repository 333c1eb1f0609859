"""A loopback stand-in for hosted APIs, and for faults that a real engine will not produce on demand."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, **message):
    return 200, {"model": "served", "choices": [{"finish_reason": "stop", "message": {"content": text, **message}}]}


class LoopbackServer(ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that gives up closes its connections."""


class QuietHandler(BaseHTTPRequestHandler):
    def reply(self, status, content, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class FakeServer(LoopbackServer):
    """`respond` maps a request's body to (status, body[, headers]), or to None to drop the connection."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = [{"id": "base", "root": "base"}]
        self.respond = lambda body: completion("Yes")
        self.requests = []
        self.keys = set()


class _Handler(QuietHandler):
    def do_GET(self):
        self._send(200, {"data": self.server.models})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        if response := self.server.respond(body):
            self._send(*response)

    def _send(self, status, body, headers=None):
        self.server.keys.add(self.headers["Authorization"])
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.reply(status, content, headers)
