"""Quarto and KaTeX, fetched from conda-forge on first use. Nothing is installed outside the project."""

import asyncio
import shutil
import subprocess
from pathlib import Path

import rattler
from rattler.shell import ActivationVariables, PathModificationBehavior, Shell, activate

QUARTO = "quarto=1.9"
KATEX = "katex=0.16"


def fetch(spec: str, tools: Path, *, dependencies: bool) -> Path:
    """Return the folder that holds the package `spec`, installing it if it is not there."""
    prefix = tools / spec.replace("=", "-")
    done = prefix / ".complete"

    async def install() -> None:
        records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
        wanted = [record for record in records if dependencies or rattler.MatchSpec(spec).matches(record)]
        await rattler.install(wanted, prefix, cache_dir=tools / "cache", show_progress=False)

    if not done.exists():
        print(f"Getting {spec} into {tools.name}/", flush=True)
        asyncio.run(install())
        done.touch()
    return prefix


def copy_katex(tools: Path, target: Path) -> None:
    """Copy the part of KaTeX that a page loads, with its licence."""
    package = fetch(KATEX, tools, dependencies=False) / "lib" / "node_modules" / "katex"
    shutil.copytree(package / "dist" / "fonts", target / "fonts", ignore=shutil.ignore_patterns("*.ttf", "*.woff"))
    for name in ["dist/katex.min.js", "dist/katex.min.css", "LICENSE"]:
        shutil.copy(package / name, target)


def run_quarto(tools: Path, arguments: list[str], cwd: Path) -> None:
    """Run the Quarto on PATH, or else our own copy."""
    command = ["quarto", *arguments]
    if not shutil.which("quarto"):
        variables = ActivationVariables(path_modification_behavior=PathModificationBehavior.Prepend)
        activation = activate(fetch(QUARTO, tools, dependencies=True), variables, Shell.bash).script
        command = ["bash", "-c", f'{activation}\nexec "$@"', "bash", *command]
    subprocess.run(command, cwd=cwd, check=True)
