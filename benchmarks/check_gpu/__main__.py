"""`python -m benchmarks.check_gpu`: run the checks, and print one table."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import check_gpu
from docxeval.preflight import gpu
from docxeval.stages.nvidia import USE_THE_CPU


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.check_gpu", description=check_gpu.__doc__)
    parser.add_argument("--out", type=Path, default=Path("results/check-gpu"), help="each check gets a folder here")
    parser.add_argument("--peer-python", type=Path, help="an interpreter with envs/peer.txt installed")
    given, start = parser.parse_args(), time.time()
    if fault := gpu.fault():
        sys.exit(f"{fault}\n{USE_THE_CPU}")

    # Before torch and the Hub's client read them: one GPU, and no network.
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]
    os.environ["HF_HUB_OFFLINE"] = "1"
    given.out.mkdir(parents=True, exist_ok=True)
    from benchmarks.check_gpu.table import run_all

    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M-"), dir=given.out)).resolve()
    sys.exit(not run_all(folder, start, given.peer_python))


if __name__ == "__main__":
    main()
