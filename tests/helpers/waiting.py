import time


def eventually(condition, seconds=60):
    """The limit only ends a test that has failed; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value
