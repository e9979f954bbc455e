import numpy as np
from numpy.testing import assert_allclose
from tinygrad import Device, Tensor, TinyJit

RANDOM = np.random.default_rng(1)
INPUTS, WEIGHTS = RANDOM.random((32, 48), dtype=np.float32), RANDOM.standard_normal((48, 16), dtype=np.float32)


def test_it_chooses_cuda() -> None:
    assert Device.DEFAULT == "CUDA"


def test_gradient() -> None:
    weights = Tensor(WEIGHTS)
    (gradient,) = (Tensor(INPUTS) @ weights).relu().sum().gradient(weights)
    assert_allclose(gradient.numpy(), INPUTS.T @ (INPUTS @ WEIGHTS > 0), rtol=1e-4)


def test_replay_as_a_graph() -> None:
    weights = Tensor(WEIGHTS).realize()
    layer = TinyJit(lambda x: (x @ weights).softmax().realize())
    for step in range(5):
        powers = np.exp((INPUTS / (step + 1)) @ WEIGHTS)
        got = layer(Tensor(INPUTS / (step + 1)).realize()).numpy()
        assert_allclose(got, powers / powers.sum(axis=1, keepdims=True), rtol=1e-3)
