"""Keep the run's resolved settings."""

from pathlib import Path

from docxeval.config import Settings
from docxeval.files import write_json


def run(path: Path, reason: str, settings: Settings) -> None:
    write_json(path, {"preset": settings.preset, "reason": reason, "settings": settings.model_dump(mode="json")})
