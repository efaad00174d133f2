"""How much other programs use the cores that this one may run on."""

import time

import psutil

NOTICEABLE = 0.25  # of a core


class OtherLoad:
    """Measured from the moment that this is made. The programs that this one starts do not count as others."""

    def __init__(self) -> None:
        self.own = psutil.Process()
        self.cores = self.own.cpu_affinity() if hasattr(self.own, "cpu_affinity") else range(psutil.cpu_count() or 1)
        self.start, self.before = time.perf_counter(), self._seconds()

    def _seconds(self) -> float:
        cores = (times for core, times in enumerate(psutil.cpu_times(percpu=True)) if core in self.cores)
        used = sum(times.user + getattr(times, "nice", 0) + times.system for times in cores)
        return float(used - sum(sum(process.cpu_times()[:4]) for process in (self.own, *self.own.children())))

    def __call__(self) -> float:
        """The cores that they have kept busy, on average."""
        elapsed = max(time.perf_counter() - self.start, 1)  # the system's clocks are too coarse for less
        return max(0.0, round((self._seconds() - self.before) / elapsed, 2))

    def crowds(self, threads: int) -> bool:
        """Whether they have left fewer cores than some threads need."""
        return self() > max(len(self.cores) - threads, 0) + NOTICEABLE
