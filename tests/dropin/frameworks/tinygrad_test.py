"""Trains a small network with tinygrad, in half precision on tensor cores, and the same network with NumPy."""

import sys

try:
    import numpy as np
    from tinygrad import Context, Device, Tensor, TinyJit
    from tinygrad.engine.realize import graph_cache, runtime_cache
    from tinygrad.nn.optim import SGD
except ModuleNotFoundError as error:
    print(f"skipped: {error}")
    sys.exit(77)

STEPS, BATCH, INPUTS, HIDDEN, CLASSES = 30, 32, 32, 64, 16
RATE = 0.5

random = np.random.default_rng(1)
# Each input is its class's centre, and noise.
centres = random.normal(size=(CLASSES, INPUTS))
classes = random.integers(CLASSES, size=(STEPS, BATCH))
inputs = (centres[classes] + random.normal(size=(STEPS, BATCH, INPUTS))).astype(np.float16)
targets = np.eye(CLASSES, dtype=np.float32)[classes]
initial = [random.normal(size=shape, scale=0.1).astype(np.float32) for shape in [(INPUTS, HIDDEN), (HIDDEN, CLASSES)]]


def train_with_numpy() -> tuple[list[float], list[np.ndarray]]:
    first, second = (each.astype(np.float64) for each in initial)
    losses = []
    for x, target in zip(inputs, targets, strict=True):
        hidden = np.tanh(x @ first)
        odds = np.exp(hidden @ second)
        chances = odds / odds.sum(axis=1, keepdims=True)
        losses.append(-(target * np.log(chances)).sum() / BATCH)
        error = (chances - target) / BATCH
        first -= RATE * x.T @ (error @ second.T * (1 - hidden**2))
        second -= RATE * hidden.T @ error
    return losses, [first, second]


def train_with_tinygrad() -> tuple[list[float], list[np.ndarray]]:
    first, second = (Tensor(each) for each in initial)
    optimizer = SGD([first, second], lr=RATE)

    @TinyJit
    def step(x: Tensor, target: Tensor) -> Tensor:
        optimizer.zero_grad()
        hidden = (x @ first.half()).tanh()
        loss = -(target * (hidden @ second.half()).float().log_softmax()).sum() / BATCH
        loss.backward()
        return loss.realize(*optimizer.schedule_step())

    with Context(TRAINING=1):
        losses = [step(Tensor(x), Tensor(target)).item() for x, target in zip(inputs, targets, strict=True)]
    assert len(graph_cache) > 0
    return losses, [first.numpy(), second.numpy()]


assert Device.DEFAULT == "CUDA", "set DEV=CUDA or DEV=CUDA:PTX"
losses, weights = train_with_tinygrad()
expected_losses, expected_weights = train_with_numpy()
np.testing.assert_allclose(losses, expected_losses, rtol=5e-3)
for ours, expected in zip(weights, expected_weights, strict=True):
    np.testing.assert_allclose(ours, expected, atol=2e-3)
assert losses[-1] < losses[0] / 10

launched = [program.lib for program in runtime_cache.values()]
on_tensor_cores = sum(b"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32" in ptx for ptx in launched)
assert on_tensor_cores > 0
print(
    f"{type(Device['CUDA'].renderer).__name__}: the loss fell from {losses[0]:.3f} to {losses[-1]:.3f} "
    f"(NumPy: {expected_losses[-1]:.3f}); {on_tensor_cores} of {len(launched)} kernels use tensor cores"
)
