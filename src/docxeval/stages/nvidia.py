"""What NVIDIA's driver says about this machine, and which build of torch fits it. Nothing here loads torch."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

PCI = Path("/sys/bus/pci/devices")
PATIENCE = 60  # seconds for nvidia-smi, which hangs on a GPU that has failed
USE_THE_CPU = "To run on the CPU on purpose, hide the GPUs: export CUDA_VISIBLE_DEVICES=-1"


class Build(NamedTuple):
    """A build of torch, by NVIDIA's table of drivers and torch's of GPUs."""

    tag: str
    driver: int  # the oldest
    capabilities: tuple[float, float]  # the oldest and newest compute capability
    last_torch: str  # that is known to have this build


BUILDS = [
    Build("cu130", 580, (7.5, float("inf")), "2.14.0"),
    Build("cu126", 525, (8.0 if platform.machine() == "aarch64" else 5.0, 9.0), "2.14.0"),
]


def is_hidden() -> bool:
    """Whether the user or a scheduler has taken the GPUs away. NoDevFiles is Slurm's way of saying so."""
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles")


def ask(*arguments: str) -> tuple[bool, str]:
    """Whether nvidia-smi succeeds, and what it prints."""
    try:
        done = subprocess.run(["nvidia-smi", *arguments], capture_output=True, text=True, timeout=PATIENCE, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return done.returncode == 0, done.stdout.strip() or done.stderr.strip()


def query(fields: str, *arguments: str) -> list[list[str]]:
    """A row for each GPU, or none if the driver does not know a field."""
    answered, text = ask(f"--query-gpu={fields}", "--format=csv,noheader,nounits", *arguments)
    return [line.split(", ") for line in text.splitlines()] if answered else []


@cache
def has_gpu() -> bool:
    """Whether the driver lists one. Importing torch would take seconds."""
    return not is_hidden() and "GPU 0" in ask("-L")[1]


def has_hardware() -> bool:
    """Whether there is any sign of an NVIDIA GPU, though its driver may be missing or broken."""
    cards = (
        (card / "vendor").read_text().strip() == "0x10de" and (card / "class").read_text().startswith("0x03")
        for card in PCI.glob("*")
    )
    return not is_hidden() and (bool(shutil.which("nvidia-smi")) or any(cards))


def expects_gpu() -> bool:
    """Whether a job should have one: the driver lists it, or a scheduler named it though the driver has failed."""
    return has_gpu() or ("CUDA_VISIBLE_DEVICES" in os.environ and has_hardware())


def _install(build: Build) -> str:
    # Without the tag, pip would take the installed build of that version for the one that is wanted.
    version = min(Version(metadata.version("torch")).base_version, build.last_torch, key=Version)
    index = f"https://download.pytorch.org/whl/{build.tag}"
    return shlex.join([sys.executable, "-m", "pip", "install", f"torch=={version}+{build.tag}", "--index-url", index])


def remedy(installed: str | None) -> str:
    """What to do about GPUs that cannot be used with the `installed` build of torch, such as 13.0; None is a CPU's."""
    if not (rows := query("name,driver_version")):
        said = ask("-L")[1].partition("\n")[0] if shutil.which("nvidia-smi") else "it is not installed"
        return (
            f"NVIDIA's driver does not answer (nvidia-smi: {said}). Install driver {BUILDS[0].driver} or later and "
            "restart. In a container or a cluster job, ask for a GPU."
        )
    driver = int(rows[0][-1].partition(".")[0])
    found = f"This machine has {' and '.join(dict.fromkeys(row[0] for row in rows))}, with driver {rows[0][-1]}."
    capabilities = [float(value) for (value,) in query("compute_cap") if value[0].isdigit()]
    fitting = [b for b in BUILDS if all(b.capabilities[0] <= each <= b.capabilities[1] for each in capabilities)]
    if not fitting:
        return f"{found} No one build of torch 2.11 or later runs on that. Choose GPUs with CUDA_VISIBLE_DEVICES."
    if not (ready := [build for build in fitting if build.driver <= driver]):
        return f"{found} Install driver {fitting[0].driver} or later, restart, and then run: {_install(fitting[0])}"
    if installed and any(build.tag[2:4] == installed.partition(".")[0] for build in ready):
        return f"{found} The installed torch fits that, so check CUDA_VISIBLE_DEVICES, or restart the machine."
    return f"{found} Install the torch that fits: {_install(ready[0])}"
