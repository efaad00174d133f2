"""Runs that are killed, and jobs that fail."""

import signal

from workflow_run import DOCUMENTS, SCORES, assert_same

# A metric that strikes while its job scores the third document.
TRAP = '''
import os, signal
from docxeval.metrics.registry import metric

pages = set()

@metric("complexity", "low")
def trap(evidence):
    """Nothing."""
    pages.add(evidence.intact.tobytes())
    if os.environ.get("STRIKE") and len(pages) == 3:
        if os.environ["STRIKE"] == "kill":
            os.killpg(os.getsid(0), signal.SIGKILL)  # the test starts the run in a session of its own
        raise ValueError("struck")
    return evidence.total
'''


def test_a_killed_and_then_failed_run_ends_with_the_same_scores(run, finished):
    for path in run.parts():
        path.unlink()
    (run.folder / "trap.py").write_text(TRAP)
    run.configure(metric_files=["trap.py"], metrics=["aopc", "faith_est", "max_sens", "trap"])

    assert run.snakemake(SCORES, STRIKE="kill").returncode == -signal.SIGKILL
    at_the_kill = run.parts()

    locked = run.snakemake(SCORES)
    assert locked.returncode == 1
    assert "--unlock" in locked.stdout
    assert run.command("run", "--unlock").returncode == 0

    failed = run.snakemake(SCORES, STRIKE="fail")
    assert failed.returncode == 1
    assert "struck" in failed.stdout

    run.finish(SCORES)
    assert (len(at_the_kill), len(run.parts())) == (2, DOCUMENTS)
    assert at_the_kill.items() < run.parts().items()  # they were never written again
    assert_same(run.scores().query("metric != 'trap'"), finished.scores())
