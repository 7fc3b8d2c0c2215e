"""Each way of installing gives a package that works outside the checkout, without nbdev."""

import configparser
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).resolve().parents[1]
VERSION = "9.8.7"


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A copy of the checkout with another version in settings.ini, and what is built from it."""
    checkout = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", cwd=ROOT).splitlines():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    settings = configparser.ConfigParser()
    settings.read(checkout / "settings.ini")
    settings["rocshape"]["version"] = VERSION
    with open(checkout / "settings.ini", "w") as file:
        settings.write(file)
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Copy", cwd=checkout)
    run(sys.executable, "-m", "build", cwd=checkout)
    return {
        "wheel": next(checkout.glob("dist/*.whl")),
        "sdist": next(checkout.glob("dist/*.tar.gz")),
        "checkout": checkout,
        "git": f"git+{checkout.as_uri()}",
    }


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """A fresh environment. The four installs share it, so that the dependencies are fetched once."""
    home = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", home, cwd=home)
    return home / "bin"


def test_wheel_takes_its_version_from_settings_and_is_typed(sources):
    assert sources["wheel"].name == f"rocshape-{VERSION}-py3-none-any.whl"
    assert "rocshape/py.typed" in zipfile.ZipFile(sources["wheel"]).namelist()


@pytest.mark.parametrize("route", ["wheel", "sdist", "checkout", "git"])
def test_installed_package_runs_the_demo(sources, programs, route, tmp_path):
    run(programs / "pip", "uninstall", "--yes", "rocshape", cwd=tmp_path)
    run(programs / "pip", "install", sources[route], cwd=tmp_path)
    assert "nbdev" not in run(programs / "pip", "freeze", cwd=tmp_path)
    assert VERSION in run(programs / "rocshape", "--version", cwd=tmp_path)
    assert "Two scores only" in run(programs / "rocshape", "demo", cwd=tmp_path)
    assert {path.suffix for path in tmp_path.glob("rocshape-demo*")} == {".png", ".html"}
    # Every public name loads with the run-time dependencies alone.
    run(programs / "python", "-c", "from rocshape import *", cwd=tmp_path)
