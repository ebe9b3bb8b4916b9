"""Single-file pages. Whatever comes from a user is escaped."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from hfcn.pipeline.io.files import write_text

_HTML = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_MARKDOWN = _HTML.overlay(autoescape=False, trim_blocks=True)  # In HTML, trimming would run sentences together.


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, render(template, **values))


def render(template: str, **values: Any) -> str:
    return (_MARKDOWN if template.endswith(".md") else _HTML).get_template(template).render(**values)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
