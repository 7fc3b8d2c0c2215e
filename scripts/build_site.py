"""Build the site in _docs/ from the notebooks and their stored outputs, or write README.md."""

import argparse
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from website import finishing, pages, readme, reference, tools

ROOT = Path(__file__).resolve().parents[1]
NBS, STAGE, SITE, TOOLS = (ROOT / name for name in ["nbs", "_proc", "_docs", ".tools"])


def build(only: list[Path]) -> None:
    """Stage the notebooks as Quarto pages, and render them all, or just those in `only`."""
    shutil.rmtree(STAGE, ignore_errors=True)
    shutil.copytree(NBS, STAGE, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    addresses = reference.addresses(NBS / "reference")
    names = [path.relative_to(STAGE) for path in STAGE.rglob("*.ipynb")]
    chosen = [path.resolve().relative_to(NBS) for path in only]
    for name in names:
        pages.prepare(name, NBS, STAGE, addresses)
    (STAGE / "lib" / "_metadata.yml").write_text("search: false\n")
    tools.copy_katex(TOOLS, STAGE / "assets" / "katex")
    states = STAGE / "_states"
    states.mkdir()
    with ProcessPoolExecutor(1) as worker:  # The widgets' states are slow, so they are made while Quarto renders.
        jobs = [worker.submit(pages.write_states, name, NBS, states) for name in chosen or names]
        for target in chosen or [Path()]:
            tools.run_quarto(TOOLS, ["render", str(target)], cwd=STAGE)
    for job in jobs:
        job.result()
    shutil.copytree(states, STAGE / "_site" / "assets", dirs_exist_ok=True)
    finishing.index_subsections(STAGE / "_site")
    finishing.drop_unused_icons(STAGE / "_site")
    if not only:
        shutil.rmtree(SITE, ignore_errors=True)
    shutil.copytree(STAGE / "_site", SITE, dirs_exist_ok=True)
    shutil.copy(ROOT / "LICENSE", SITE / "LICENSE.txt")
    for name in filter(pages.can_download, names):
        pages.write_download(NBS / name, SITE / "notebooks" / name)
    print("The site is in _docs/. To read it: python -m http.server --bind localhost --directory _docs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="render only these pages, for a quick look")
    parser.add_argument("--readme", action="store_true", help="write README.md from nbs/index.ipynb instead")
    arguments = parser.parse_args()
    if arguments.readme:
        readme.write(ROOT)
    else:
        build(arguments.notebooks)
