"""Models with known habits, behind the fake server. They tell pictures apart by their bytes."""

import base64
import json
import re
from pathlib import Path

from tests.support import providers

HOSTILE = (
    '=HYPERLINK("http://x") </script><img src=x onerror="window.hacked=1"> **bold** \\input{/etc/passwd} 50% | $x$ 漢'
)


def _subcategories():
    lines = (json.loads(line) for path in Path().glob("**/sources.jsonl") for line in path.read_text().splitlines())
    return {Path(line["media"]).read_bytes(): line["subcategory"] for line in lines}


def answer(model, parts, known):
    seen = [
        known.get(base64.b64decode(part["image_url"]["url"].partition(",")[2])) for part in parts if "image_url" in part
    ]
    labels = re.findall(r"Answer: (Yes|No)", "".join(part.get("text", "") for part in parts))
    if model == "reader":
        return next((label for name, label in zip(seen[:-1], labels, strict=False) if name == seen[-1]), "No")
    if model == "counter":
        return "Yes" if labels.count("Yes") > labels.count("No") else "No"
    return {"hostile": f"{HOSTILE}\nFinal answer: Yes", "mumbler": "Hmm."}.get(model, "No")


def serve(server, *names):
    """`reader` copies the shot of the query's sub-category, `counter` the commonest label; most others say No."""
    known = {}

    def respond(body):
        known.update({} if known else _subcategories())
        text = answer(body["model"], body["messages"][0]["content"], known)
        return providers.reply(
            "gemini" if "gemini" in body["model"] else "openai" if "gpt" in body["model"] else "vllm", body, text
        )

    server.models, server.respond = [{"id": name, "root": name} for name in names], respond
