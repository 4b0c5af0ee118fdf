"""Work on a GPU as a CUDA graph. A small model's kernels take longer to launch one by one than to run."""

from collections.abc import Callable

import torch
from torch import Tensor

REHEARSALS = 2  # in which kernels are compiled and tuned, which cannot be recorded


def recorded(work: Callable[..., Tensor], *inputs: Tensor) -> Callable[..., Tensor]:
    """``work`` for inputs of these shapes. Each call overwrites the tensors that it made while it was recorded."""
    if not inputs[0].is_cuda:
        return work
    held, graph, side = [tensor.clone() for tensor in inputs], torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(REHEARSALS):
            work(*held)
    with torch.cuda.graph(graph, stream=side):
        output = work(*held)

    def replay(*inputs: Tensor) -> Tensor:
        for place, tensor in zip(held, inputs, strict=True):
            place.copy_(tensor)
        graph.replay()
        return output

    return replay
