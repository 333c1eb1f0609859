"""The HTML templates of the contact sheet and the report."""

import base64
from pathlib import Path

import jinja2


def html_template(file: Path) -> jinja2.Template:
    """Every value is escaped, so that names and replies stay text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(file.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template(file.name)
