"""Where each public dataset comes from."""

from collections.abc import Sequence
from pathlib import Path

from docxeval.settings.config import MADE_FROM, Section


class Archive(Section):
    url: str
    md5: str | None = None
    copy_to: str | None = None  # for a plain file, its place in the dataset


class Origin(Section):
    """Archives to unpack, or a Hub dataset to lay out as the makers do. With neither, the user fetches it."""

    home: str
    archives: Sequence[Archive] = ()
    hub: str | None = None

    @property
    def automatic(self) -> bool:
        return bool(self.archives or self.hub)


_RVL_CDIP = "https://huggingface.co/datasets/aharley/rvl_cdip/resolve/main/data"
_DOCLAYNET = "https://codait-cos-dax.s3.us.cloud-object-storage.appdomain.cloud/dax-doclaynet/1.0.0"

ORIGINS = {
    "funsd": Origin(
        home="https://guillaumejaume.github.io/FUNSD/",
        archives=[
            Archive(url="https://guillaumejaume.github.io/FUNSD/dataset.zip", md5="e05de47de238aa343bf55d8807d659a9")
        ],
    ),
    "cord": Origin(home="https://github.com/clovaai/cord", hub="naver-clova-ix/cord-v2"),
    "sroie": Origin(home="https://rrc.cvc.uab.es/?ch=13", hub="jsdnrs/ICDAR2019-SROIE"),
    "wildreceipt": Origin(
        home="https://github.com/open-mmlab/mmocr",
        archives=[
            Archive(
                url="https://download.openmmlab.com/mmocr/data/wildreceipt.tar", md5="2a2c4a1b4777fb4fe185011e17ad46ae"
            )
        ],
    ),
    "rvl_cdip": Origin(
        home="https://adamharley.com/rvl-cdip/",
        archives=[
            *(
                Archive(url=f"{_RVL_CDIP}/{name}.txt", copy_to=f"labels/{name}.txt")
                for name in ("train", "val", "test")
            ),
            Archive(url=f"{_RVL_CDIP}/rvl-cdip.tar.gz"),
        ],
    ),
    "tobacco3482": Origin(
        home="https://www.kaggle.com/datasets/patrickaudriaz/tobacco3482jpg", hub="maveriq/tobacco3482"
    ),
    "doclaynet": Origin(
        home="https://github.com/DS4SD/DocLayNet",
        archives=[Archive(url=f"{_DOCLAYNET}/DocLayNet_{part}.zip") for part in ("core", "extra")],
    ),
    "docvqa": Origin(home="https://rrc.cvc.uab.es/?ch=17 (task 1, after registration: questions, images and OCR)"),
}
ORIGINS |= {made: ORIGINS[name] for made, name in MADE_FROM.items()}


def is_vacant(path: Path) -> bool:
    """Whether a download may go here: there is nothing, or an empty folder."""
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def scratch_of(path: Path) -> Path:
    """Where the download for this folder is kept until it is whole."""
    return path.with_name(f".{path.name}.download")
