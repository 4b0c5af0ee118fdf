"""Replaying work as one CUDA graph. A small model's kernels take longer to launch one by one than to run."""

from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP_CALLS = 2  # these compile and tune the kernels, which cannot be done while a graph is captured


def as_cuda_graph(work: Callable[..., Tensor], *inputs: Tensor) -> Callable[..., Tensor]:
    """Capture ``work`` as a CUDA graph, and return a function that replays it on new inputs of the same shapes.

    Each replay overwrites the tensors that ``work`` made while it was captured: its result, and any gradients. On any
    other device than CUDA, ``work`` itself is returned.
    """
    device = inputs[0].device
    if device.type != "cuda":
        return work
    captured_inputs = [tensor.clone() for tensor in inputs]  # the graph always reads these tensors
    graph = torch.cuda.CUDAGraph()
    stream = torch.cuda.Stream(device)
    stream.wait_stream(torch.cuda.current_stream(device))
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_CALLS):
            work(*captured_inputs)
        with torch.cuda.graph(graph, stream=stream):
            result = work(*captured_inputs)

    def replay(*new_inputs: Tensor) -> Tensor:
        for captured, tensor in zip(captured_inputs, new_inputs, strict=True):
            captured.copy_(tensor)
        graph.replay()
        return result

    return replay
