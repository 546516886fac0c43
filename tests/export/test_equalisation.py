import numpy as np
import onnx
from onnx import numpy_helper

from robustsurg_deploy.backends.cpu.openvino_cpu import compile_for_cpu
from robustsurg_deploy.export.equalisation import equalise
from robustsurg_deploy.export.quantisation import quantise

GRAPH = """
<ir_version: 10, opset_import: ["": 18]>
block (float[1, 4, 8, 8] image) => (float[1, 3, 8, 8] logits) {
    features = Relu(image)
    scaled = Mul(features, s)
    shifted = Add(scaled, t)
    logits = Conv(shifted, kernel)
}"""


def test_a_loud_channel_no_longer_drowns_the_others_and_fp32_stays_the_same():
    random = np.random.default_rng(0)
    loudness = np.array([40, 1, 1, 1], "f").reshape(1, 4, 1, 1)
    kernel = random.normal(size=(3, 4, 1, 1)).astype("f") / loudness
    model = onnx.parser.parse_model(GRAPH)
    for name, values in ("s", loudness), ("t", -loudness / 3), ("kernel", kernel):
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    frames = list(random.normal(size=(8, 4, 8, 8)).astype("f"))

    def answer(graph):
        return compile_for_cpu(graph)([frames[0][None]])[0]

    expected, evened = answer(model), equalise(model, frames)
    np.testing.assert_allclose(answer(evened), expected, atol=1e-5)
    before, after = (np.std(answer(quantise(each, frames)) - expected) for each in (model, evened))
    assert after < before / 5
