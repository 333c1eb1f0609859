"""A loopback stand-in for hosted APIs, and for faults that a real engine will not produce on demand."""

import json
import socket
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ccicl_core.chat.probe import MOST_SHOTS, probe_messages
from eval_client.chat.endpoints import resolve_endpoint

_PROBES = [probe_messages(shots) for shots in range(MOST_SHOTS + 1)]


def completion(text, **message):
    return 200, {"choices": [{"finish_reason": "stop", "message": {"content": text, **message}}]}


def with_logprobs(response, *places):
    """Each place maps tokens to their log-probabilities, and its first token is the one that was chosen."""
    tops = [[{"token": token, "logprob": value} for token, value in place.items()] for place in places]
    response[1]["choices"][0]["logprobs"] = {"content": [{**top[0], "top_logprobs": top} for top in tops]}
    return response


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
    """A response is (status, body[, headers]), or None to reset the connection.

    `respond` maps a row's request to one, `respond_to_probe` a probe's, and `route` any other method, path and content.
    """

    request_queue_size = 256

    def __init__(self):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = [{"id": "base", "root": "base"}]
        self.weights = {"Yes": -0.3, "No": -1.4}
        self.respond = lambda body: completion("Yes")
        self.respond_to_probe = lambda body: with_logprobs(completion("Yes"), self.weights)
        self.route = lambda method, path, content: (200, {"data": self.models})
        self.requests = []
        self.probes = []
        self.keys = set()

    def respond_to_all(self, respond):
        self.respond = self.respond_to_probe = respond


def in_place_of_engines(server, monkeypatch):
    """Makes runs and plans ask `server`. Gives the list of the commands that they would have started."""
    started = []

    @contextmanager
    def served(command, log):
        started.append(command)
        yield resolve_endpoint(server.url)

    monkeypatch.setattr("serve.engine_command.Command.check_hardware", lambda self, install=True: None)
    monkeypatch.setattr("ccicl.experiments.local_models.served", served)
    return started


class _Handler(QuietHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, content = self.server, self.rfile.read(int(self.headers["Content-Length"] or 0))
        server.keys.add(self.headers["Authorization"])
        if self.path.endswith("/chat/completions"):
            body = json.loads(content)
            is_probe = body["messages"] in _PROBES
            (server.probes if is_probe else server.requests).append(body)
            response = (server.respond_to_probe if is_probe else server.respond)(body)
        else:
            response = server.route(self.command, self.path, content)
        if response:
            status, body, *headers = response
            self.reply(status, body if isinstance(body, bytes) else json.dumps(body).encode(), *headers)
        else:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            self.close_connection = True

    do_POST = do_DELETE = do_GET
