"""Time what planning spends on noticing changes in a dataset of RVL-CDIP's size and layout."""

import argparse
import os
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from docxeval.stages.fingerprint import Source


def make_dataset(root: Path, pages: int) -> list[str]:
    """As in RVL-CDIP, each page has a folder of its own. The files are tiny, so reading them is not timed fairly."""
    names = [f"{page % 26}/{page // 26 % 26}/{page // 676 % 26}/{page}/{page}.tif" for page in range(pages)]
    for name in names:
        (root / "images" / name).parent.mkdir(parents=True)
        (root / "images" / name).write_text(name)
    (root / "labels").mkdir()
    (root / "labels/train.txt").write_text("".join(f"{name} 0\n" for name in names))
    return names


def measure(step: str, source: Source) -> str | None:
    start, cpu = time.perf_counter(), time.process_time()
    content = source.refresh()
    print(f"{step}: {time.perf_counter() - start:.1f} s, {time.process_time() - cpu:.1f} s of CPU")
    return content


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=400_000)
    pages = parser.parse_args().pages
    with TemporaryDirectory() as scratch:
        source = Source(path=Path(scratch, "data"), format="rvl_cdip", store=Path(scratch, "store"))
        image = source.path / "images" / make_dataset(source.path, pages)[-1]
        first = measure("first reading", source)
        assert measure("nothing changed", source) == first
        image.write_text("another page")
        os.utime(image, (0, 0))
        assert measure("one page replaced", source) != first
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
