"""An MkDocs hook that gathers the site: the manual, what it links to, and the Python reference.

The pages keep their places in the repository, so that the same links work in both.
"""

import os
import re
import sys
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from scripts.public_api import PUBLIC_MODULES  # noqa: E402

LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#]+")


def on_config(config: MkDocsConfig) -> None:
    reference = [{name: f"reference/{name}.md"} for name in PUBLIC_MODULES]
    config["nav"].append({"Python reference": reference})


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Files([file for file in files if file.src_dir != config.docs_dir])  # The theme's own.
    for name in PUBLIC_MODULES:
        site.append(File.generated(config, f"reference/{name}.md", content=f"::: {name}"))
    waiting, seen = [ROOT / "README.md", *ROOT.glob("docs/*.md")], set()
    while waiting:
        path = waiting.pop().resolve()
        # MkDocs itself reports a link to what is not there.
        if path in seen or not path.exists() or not path.is_relative_to(ROOT):
            continue
        seen.add(path)
        name = path.relative_to(ROOT).as_posix()
        if path.is_dir():
            inside = [item for item in sorted(path.iterdir()) if _is_source(item)]
            listing = "".join(f"- [{item.name}]({item.name})\n" for item in inside)
            site.append(File.generated(config, f"{name}/_files.md", content=f"# {name}\n{listing}"))
            waiting += inside
        else:
            site.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))
            if path.suffix == ".md":
                waiting += [path.parent / link for link in LINK.findall(path.read_text("utf-8"))]
    return site


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Points each link to a folder at that folder's listing."""
    here = (ROOT / page.file.src_uri).parent

    def target(link: re.Match[str]) -> str:
        return os.path.normpath(f"{link[0]}/_files.md") if (here / link[0]).is_dir() else link[0]

    return LINK.sub(target, markdown)


def _is_source(path: Path) -> bool:
    return not path.name.startswith(".") and path.name not in (
        "__pycache__",
        "node_modules",
        "dist",
    )
