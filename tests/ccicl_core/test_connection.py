"""The SDK reads many variables and trusts its server. None of that may show on the wire."""

import asyncio

import pytest

from ccicl_core.chat.connection import ReplyTooLarge, list_models, open_sdk
from ccicl_core.errors import EvalError
from tests.support.fake_server import FakeServer, LoopbackServer, QuietHandler


def listed(url, key=None):
    async def ask():
        async with open_sdk(url, key) as sdk:
            return await list_models(sdk)

    return asyncio.run(ask())


@pytest.mark.parametrize("key", [None, "our-key"])
def test_nothing_from_openais_variables_reaches_a_server(monkeypatch, key):
    class Echo(QuietHandler):
        def do_GET(self):
            seen.update(self.headers)
            self.reply(200, b"{}")

    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: secret\nAuthorization: Bearer secret")
    with FakeServer() as other, LoopbackServer(Echo) as server:
        seen = {}
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        listed(f"http://127.0.0.1:{server.server_port}/v1", key)
    assert not other.keys
    assert "secret" not in str(seen)
    assert seen.get("Authorization") == (key and f"Bearer {key}")


def test_an_endless_reply_is_cut_short(server, monkeypatch):
    monkeypatch.setattr("ccicl_core.chat.connection.MAX_REPLY_BYTES", 1000)
    server.route = lambda *_: (500, bytes(100_000))
    with pytest.raises(ReplyTooLarge, match="over the limit of 1,000 bytes"):
        listed(server.url)


def test_a_socks_proxy_is_refused_without_its_password(monkeypatch):
    monkeypatch.setenv("http_proxy", "socks5://me:secret@127.0.0.1:1")
    with pytest.raises(EvalError, match=r"^http_proxy: only an http:// or https:// proxy can be used$"):
        open_sdk("http://models.invalid/v1", None)


def test_a_proxy_never_takes_a_request_for_this_machine(monkeypatch):
    with FakeServer() as proxy, FakeServer() as server:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        listed(server.url, "our-key")
    assert (proxy.keys, server.keys) == (set(), {"Bearer our-key"})
