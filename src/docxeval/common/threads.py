"""Let idle threads sleep. One that spins while it waits takes the core that another needs, on a machine in use."""

import ctypes
import os
import sys
import threading

OPENMP_SETTINGS = ("OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME")


def sleep_when_idle() -> None:
    """Set the libraries of torch and NumPy, which read these as they load. A user's own setting stays."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its least: 2^4 cycles
    if os.environ.keys().isdisjoint(OPENMP_SETTINGS):
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        if sys.platform == "linux" and "torch._C" in sys.modules:
            threading.Thread(target=_hold_idle_team, name="docxeval-idle-team", daemon=True).start()


def _hold_idle_team() -> None:
    """Once loaded, GNU OpenMP has no setting for this. It all but stops spinning when it has more threads than cores.

    So this thread starts a team that does nothing, and which lasts for as long as it does.
    """
    library, cores = ctypes.CDLL(sys.modules["torch._C"].__file__), len(os.sched_getaffinity(0))
    if hasattr(library, "GOMP_parallel"):
        library.GOMP_parallel(library.free, None, cores + 1, 0)  # each member calls free(NULL)
        threading.Event().wait()
