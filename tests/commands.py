"""Checks of a command's result."""


def has_finished(result):
    """A few training steps may give a failed model, which is written, and has the exit status 1."""
    is_failed_model = "must not be deployed" in result.stdout or '"status": "failed"' in result.stdout
    return result.returncode == 0 or (
        result.returncode == 1 and is_failed_model and "error" not in result.stderr.lower()
    )
