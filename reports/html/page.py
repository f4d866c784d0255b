"""A template into one file that needs no other."""

import uuid
from functools import cache
from pathlib import Path

import jinja2

from reports import formats, tables, wording


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reports.html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(formats=formats, tables=tables, wording=wording)
    return environment


def write_page(template: str, path: Path, **context: object) -> None:
    """Streams the page to disk, and puts it in place only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("w", encoding="utf-8", errors="replace") as page:
            page.writelines(_environment().get_template(template).generate(context))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
