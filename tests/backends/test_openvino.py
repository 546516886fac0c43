import subprocess
import sys

DROP_TWO_MODELS_AND_INTERRUPT = """
import gc, signal
from robustsurg_deploy import Segmenter

first, second = Segmenter(backend="openvino"), Segmenter(backend="openvino")
del first
gc.collect()
del second
gc.collect()
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_still_works_after_models_are_dropped():
    command = [sys.executable, "-c", DROP_TWO_MODELS_AND_INTERRUPT]
    assert subprocess.check_output(command, text=True) == "interrupted\n"
