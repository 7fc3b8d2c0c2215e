"""Two changes to what Quarto has built: a finer search index, and fewer icons."""

import html
import json
import re
from collections.abc import Iterator
from pathlib import Path

from fontTools import subset

ICON = re.compile(r'\.bi-([\w-]+)::before \{ content: "\\(\w+)"; \}\n?')
FORMULA = re.compile(r"\\\[.*?\\\]|\\\((.*?)\\\)", re.DOTALL)
SUBSECTION = re.compile(r'<section id="([^"]+)" class="level3[^>]*>\s*<h3[^>]*>(.*?)</h3>')


def without_tex(text: str) -> str:
    """A hit is shown as plain text. So a letter or a plain sum stays, and any other formula becomes an ellipsis."""
    return FORMULA.sub(lambda found: found[1] if found[1] and not re.search(r"[\\{]", found[1]) else "…", text)


def split(entry: dict[str, str], site: Path) -> Iterator[dict[str, str]]:
    """Quarto's entry for a section, cut at each line of its text that is the heading of a subsection."""
    page = entry["href"].partition("#")[0]
    found = SUBSECTION.findall((site / page).read_text(encoding="utf-8"))
    anchors = {html.unescape(re.sub("<.*?>", "", heading)): anchor for anchor, heading in found}
    part = entry | {"text": ""}
    for line in without_tex(entry["text"]).splitlines(keepends=True):
        if anchor := anchors.pop(line.strip(), None):
            yield part
            part = entry | {
                "objectID": f"{page}#{anchor}",
                "href": f"{page}#{anchor}",
                "section": line.strip(),
                "text": "",
            }
        elif not line.startswith("Download the notebook"):  # Every page has that line.
            part["text"] += line
    yield part


def index_subsections(site: Path) -> None:
    """Give each third-level heading, such as a finding's code or a method's name, its own entry in the search."""
    index = site / "search.json"
    entries = json.loads(index.read_text(encoding="utf-8"))
    index.write_text(json.dumps([part for entry in entries for part in split(entry, site)]), encoding="utf-8")


def drop_unused_icons(site: Path) -> None:
    """Every page loads two thousand icons, which weigh more than its pictures. Keep those that something names."""
    style, font = (site / "site_libs" / "bootstrap" / f"bootstrap-icons.{kind}" for kind in ("css", "woff"))
    users = [*site.rglob("*.html"), *site.glob("site_libs/quarto-*/*.js")]
    named = {name for path in users for name in re.findall(r'(?:bi-|")([a-z][\w-]+)', path.read_text(encoding="utf-8"))}
    kept = ICON.sub(lambda rule: rule[0] * (rule[1] in named), style.read_text(encoding="utf-8"))
    style.write_text(kept, encoding="utf-8")
    codes = ",".join(code for _, code in ICON.findall(kept))
    subset.main([str(font), f"--unicodes={codes}", "--flavor=woff", f"--output-file={font}"])
