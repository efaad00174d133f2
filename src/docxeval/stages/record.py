"""Keep the run's resolved settings."""

from pathlib import Path

from docxeval.common.files import write_json
from docxeval.settings.config import Settings


def run(path: Path, reason: str, settings: Settings) -> None:
    write_json(path, {"preset": settings.preset, "reason": reason, "settings": settings.model_dump(mode="json")})
