"""Programs from conda-forge, fetched into .tools/ on first use. Nothing is installed outside the project.

Usage: python scripts/tools.py COMMAND ...    runs a command, such as nbdev-docs, with Quarto on the PATH
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler
from rattler.shell import ActivationVariables, PathModificationBehavior, Shell, activate

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
QUARTO = "quarto=1.9"
KATEX = "katex=0.16"


def fetch(spec: str, *, dependencies: bool) -> Path:
    """Return the folder that holds the package `spec`, installing it if it is not there."""
    prefix = TOOLS / spec.replace("=", "-")
    done = prefix / ".complete"

    async def install() -> None:
        records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
        wanted = [record for record in records if dependencies or rattler.MatchSpec(spec).matches(record)]
        await rattler.install(wanted, prefix, cache_dir=TOOLS / "cache", show_progress=False)

    if not done.exists():
        print(f"Getting {spec} into {TOOLS.name}/", flush=True)
        asyncio.run(install())
        done.touch()
    return prefix


def copy_katex(target: Path) -> None:
    """Copy the part of KaTeX that a page loads, with its licence, so that the site needs no other host."""
    package = fetch(KATEX, dependencies=False) / "lib" / "node_modules" / "katex"
    older_formats = shutil.ignore_patterns("*.ttf", "*.woff")
    shutil.copytree(package / "dist" / "fonts", target / "fonts", ignore=older_formats, dirs_exist_ok=True)
    for name in ["dist/katex.min.js", "dist/katex.min.css", "LICENSE"]:
        shutil.copy(package / name, target)


def run_with_quarto(command: list[str]) -> None:
    """Replace this process with `command`. It gets the Quarto that is installed, or else our own copy."""
    if not shutil.which("quarto"):
        variables = ActivationVariables(path_modification_behavior=PathModificationBehavior.Prepend)
        activation = activate(fetch(QUARTO, dependencies=True), variables, Shell.bash).script
        command = ["bash", "-c", f'{activation}\nexec "$@"', "bash", *command]
    os.execvp(command[0], command)


if __name__ == "__main__":
    run_with_quarto(sys.argv[1:])
