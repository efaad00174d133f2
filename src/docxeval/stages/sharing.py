"""How the jobs of a run share this machine's GPUs. Nothing here loads torch.

One job leaves a GPU idle while it starts, fits regressions, scores and writes files. Other jobs fill those gaps.
"""

import os

from pydantic import BaseModel

from docxeval.settings.config import Settings
from docxeval.stages import nvidia

VARIABLE = "DOCXEVAL_SHARING"
JOB_MIB = 24_000  # of a GPU's memory, in which a base-size model runs at full speed
MOST_JOBS = 3


class Sharing(BaseModel):
    """It changes no result, so it reaches jobs through the environment. A change of params would run them again."""

    jobs: int = 1  # on each GPU
    gpus: int | None = None  # how many the run is to fill before it takes any other
    loaders: int = 0  # processes that load a training job's batches
    batch_tokens: int | None = None

    @classmethod
    def of(cls, settings: Settings, gpus: int | None, local: bool) -> "Sharing":
        """A scheduler gives each job a GPU of its own, so only `local` jobs share one."""
        jobs = (settings.jobs_per_gpu or _jobs_that_fit()) if local and nvidia.has_gpu() else 1
        return cls(jobs=jobs, gpus=gpus, loaders=settings.threads - 1, batch_tokens=settings.batch_tokens)

    @classmethod
    def current(cls) -> "Sharing":
        return cls.model_validate_json(os.environ.get(VARIABLE, "{}"))

    def publish(self) -> None:
        os.environ[VARIABLE] = self.model_dump_json()


def _jobs_that_fit() -> int:
    """On the smallest GPU. A driver may not tell the memory, as for a part of a divided one."""
    least = min((int(mib) if mib.isdigit() else 0 for (mib,) in nvidia.query("memory.total")), default=0)
    return min(max(least // JOB_MIB, 1), MOST_JOBS)
