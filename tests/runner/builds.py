"""CMake's presets, built and then installed where every user can run them."""

import os
import shutil
from pathlib import Path

from .model import SOURCE, Result, execute, verdict

INSTALLED = ("default", "sanitize")


def build_folder(preset: str) -> Path:
    return SOURCE / "build" / preset


def prefix(scratch: Path, preset: str) -> Path:
    return scratch / preset


def build(scratch: Path, preset: str) -> Result:
    os.umask(0o022)
    # A cache from before the checkout was moved is refused, and then made afresh.
    succeeded, said = execute("cmake", "--preset", preset)
    if not succeeded:
        succeeded, said = execute("cmake", "--preset", preset, "--fresh")
    if succeeded:
        succeeded, said = execute("cmake", "--build", "--preset", preset)
    if preset not in INSTALLED:
        return verdict(f"build/{preset}", succeeded, said)
    # Moved once it is installed, so that every test also shows that an install can be moved.
    staging = scratch / "staging"
    install = ("cmake", "--install", build_folder(preset), "--prefix", staging)
    if succeeded:
        succeeded, said = execute(*install)
    if succeeded:
        succeeded, said = execute(*install, "--component", "tests")
    if succeeded:
        shutil.move(staging, prefix(scratch, preset))
    return verdict(f"build/{preset}", succeeded, said)
