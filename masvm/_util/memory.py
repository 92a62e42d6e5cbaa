"""Refuse at once a job that cannot fit in memory."""

# Smaller jobs are not worth a question to the operating system.
_ALWAYS_FITS = 1e8


def require_memory(n_bytes: float, job: str, advice: str) -> None:
    """Raise MemoryError, with the size of `job` and `advice`, unless `n_bytes` are free."""
    if n_bytes < _ALWAYS_FITS:
        return
    import psutil

    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free. {advice}"
        )
