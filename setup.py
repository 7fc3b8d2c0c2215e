"""Hand the values in settings.ini to setuptools."""

from configparser import ConfigParser

from setuptools import setup

settings = ConfigParser()
settings.read("settings.ini", encoding="utf-8")
project = settings["rocshape"]
setup(
    version=project["version"],
    python_requires=f">={project['min_python']}",
    install_requires=project["requirements"].split(),
    extras_require={name: packages.split() for name, packages in settings["extras"].items()},
    entry_points={"console_scripts": project["console_scripts"].split()},
)
