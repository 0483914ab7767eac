"""MkDocs hooks that make a site of pages which are written to be read in the repository."""

import itertools
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
LINK = re.compile(r"\[([^]]+)\]\(([^)]+)\)")
OUTWARD = re.compile(r"\]\(\.\./([^)#]+)\)")
"""A link from docs/ to another file of the repository."""


def on_config(config: MkDocsConfig) -> None:
    table = _readme().partition("\n## Manual\n")[2]
    sections = {
        row.split("|")[1].strip(): [{title: target} for title, target in LINK.findall(row)]
        for row in table.splitlines()
        if row.startswith("|") and LINK.search(row)
    }
    sections["API reference"] = [{_title(page): _address(page)} for page in _reference()]
    config.nav = [{"Home": "index.md"}, *({name: pages} for name, pages in sections.items())]


def on_files(files: Files, config: MkDocsConfig) -> None:
    made = {"index.md": _readme()}
    texts = [_readme(), *(file.content_string for file in files.documentation_pages())]
    for path in set(itertools.chain.from_iterable(map(OUTWARD.findall, texts))):
        made[f"files/{path}.md"] = _listing(ROOT / path)
    made |= {_address(page): "\n\n".join(_entries(page)) for page in _reference()}
    for address, text in made.items():
        files.append(File.generated(config, address, content=text))


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    if "/" not in page.file.src_uri:
        markdown = OUTWARD.sub(r"](files/\1.md)", markdown)
    # A git host needs a bar escaped even in a table's code, where Python-Markdown would show that.
    return re.sub(r"`[^`\n]+`", lambda code: code[0].replace("\\|", "|"), markdown)


def _readme() -> str:
    """With its links as they would be in docs/."""

    def moved(link: re.Match[str]) -> str:
        is_relative = not re.match(r"\w+:|#", link[2])
        return f"[{link[1]}]({posixpath.relpath(link[2], 'docs') if is_relative else link[2]})"

    return LINK.sub(moved, (ROOT / "README.md").read_text(encoding="utf-8"))


def _listing(path: Path) -> str:
    """A page that shows a file of the repository."""
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".ipynb":
        language = "python" if path.suffix == ".py" else "text"
        return f"# {path.relative_to(ROOT).as_posix()}\n\n````{language}\n{text}````"
    cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    return "\n\n".join(f"```python\n{x}\n```" if kind == "code" else x for kind, x in cells)


def _reference() -> list[dict[str, Any]]:
    return list(tomllib.loads((ROOT / "docs/api.toml").read_text(encoding="utf-8"))["pages"])


def _title(page: dict[str, Any]) -> str:
    return str(page.get("title", page["module"]))


def _address(page: dict[str, Any]) -> str:
    return f"reference/{re.sub(r'[^a-z]+', '-', _title(page).lower())}.md"


def _entries(page: dict[str, Any]) -> Iterator[str]:
    yield f"# {_title(page)}"
    yield f"These names are in `{page['module']}`. [The manual](../{page['guide']}) has more."
    for name in page["names"].split():
        options: dict[str, Any] = {"merge_init_into_class": True}
        if (listed := page.get("members", {}).get(name)) is not None:
            members = [member for member in listed.split() if member != "__init__"]
            options = {"members": members or False, "merge_init_into_class": "__init__" in listed}
        yield f"::: {page['module']}.{name}\n    options: {json.dumps(options)}"
