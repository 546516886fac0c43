import json

from tests.helpers.clips import encoded
from tests.helpers.paths import ROOT
from tests.helpers.servers import FRAME, running_service

# The stand-in for TensorRT, with an empty cache. It builds nothing once the server listens.
STAND_IN_GPU = f"""
import os, sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
sys.path.append({str(ROOT)!r})
os.environ["ROBUSTSURG_CACHE"] = "cache"
from robustsurg_deploy.hosting import serving
from tests.helpers import fake_gpu

trt = fake_gpu.FakeTensorRt(fake_gpu.FakeCuda())
trt.__spec__ = ModuleSpec("tensorrt", None)
sys.modules["tensorrt"] = trt
sys.modules["cuda"] = SimpleNamespace(__spec__=ModuleSpec("cuda", None))
sys.modules["cuda.bindings"] = SimpleNamespace(runtime=trt.cuda)

def listen(*arguments, listen=serving.listen, **settings):
    trt.can_build = False
    listen(*arguments, **settings)

serving.listen = listen
"""


def test_no_image_size_makes_clients_wait_for_an_engine(tmp_path):
    with running_service(tmp_path, "--backend", "tensorrt", prelude=STAND_IN_GPU) as service:
        assert service.client.get("/health").json()["backend"] == "tensorrt"
        with service.stream() as socket:
            for height, width in (240, 426), (200, 200), (33, 101):
                image = encoded(FRAME[:height, :width])
                assert service.client.post("/v1/segment", content=image).json()["width"] == width
                socket.send(image)
                assert json.loads(socket.recv())["width"] == width
        assert service.complaints() == ""
