"""Try a real operation on each GPU. That is done in a process of its own, so that this one holds no device."""

import json
import subprocess
import sys
import warnings

from docxeval.stages import nvidia

PATIENCE = 300  # seconds, since torch may have to be read from a slow network disk
IN_USE = ("out of memory", "busy or unavailable")  # by another job, for which ours will wait
TRIAL = [sys.executable, "-c", f"import {__name__} as gpu; gpu.main()"]


def trial() -> str | None:
    """What goes wrong when each visible GPU multiplies matrices, forwards and backwards."""
    import torch

    with warnings.catch_warnings(record=True) as said:  # an old driver is only a warning
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            return str(said[0].message) if said else "it finds none"
    for index in range(torch.cuda.device_count()):
        try:
            ones = torch.ones(64, 64, dtype=torch.float16, device=f"cuda:{index}", requires_grad=True)
            (gradient,) = torch.autograd.grad((ones @ ones).float().sum(), ones)
            if not (gradient == 128).all():
                return f"GPU {index} multiplies wrongly"
        except RuntimeError as error:
            if not any(reason in str(error) for reason in IN_USE):
                return f"on GPU {index}, {error}"
    return None


def main() -> None:
    import torch

    print(json.dumps([trial(), torch.__version__, torch.version.cuda]))


def fault() -> str | None:
    """Why torch cannot use this machine's NVIDIA GPUs, and what to do. None if it can, or if there are none."""
    if not nvidia.has_hardware():
        return None
    try:
        done = subprocess.run(TRIAL, capture_output=True, text=True, timeout=PATIENCE, check=False)
    except subprocess.TimeoutExpired:
        return f"The GPU did not multiply two small matrices within {PATIENCE} seconds. Restart the machine."
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        return f"torch crashes when it tries the GPU ({last}).\n{nvidia.remedy(None)}"
    error, version, cuda = json.loads(done.stdout.splitlines()[-1])
    return error and f"torch {version} cannot use the GPU: {error.splitlines()[0].rstrip('.')}.\n{nvidia.remedy(cuda)}"
