"""The tables in results/, which gather measurements from several machines."""

from pathlib import Path

import pandas as pd
import torch

from docxeval.common.files import atomic


def processor_name(device: str) -> str:
    return torch.cuda.get_device_name() if device == "cuda" else torch.cpu.get_capabilities()["cpu_name"]


def store(table: pd.DataFrame, out: Path, key: list[str]) -> None:
    """Replace the rows that were measured again, which have the same `key`, and keep all others."""
    if out.exists():
        table = pd.concat([pd.read_csv(out), table]).drop_duplicates(key, keep="last")
    with atomic(out) as scratch:
        table.to_csv(scratch, index=False, float_format="%.4g")
