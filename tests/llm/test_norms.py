"""The fused RMS norm against each family's own."""

import pytest
import torch
from transformers.models.gemma.modeling_gemma import GemmaRMSNorm
from transformers.models.llama.modeling_llama import LlamaRMSNorm
from transformers.models.olmo2.modeling_olmo2 import Olmo2RMSNorm
from transformers.models.qwen2.modeling_qwen2 import Qwen2RMSNorm

from icldyn.llm.norms import fusing_norms

needs_cuda = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize(
    ("kind", "fused"), [(LlamaRMSNorm, True), (Qwen2RMSNorm, True), (GemmaRMSNorm, False), (Olmo2RMSNorm, False)]
)
def test_only_llamas_formula_is_fused_and_only_for_a_time(kind, fused, device):
    torch.manual_seed(0)
    norm, hidden = kind(64, eps=0.1).to(device), torch.randn(1, 5, 64, device=device)
    torch.nn.init.normal_(norm.weight)
    expected = norm(hidden)
    with fusing_norms(norm):
        assert ("forward" in vars(norm)) == fused
        torch.testing.assert_close(norm(hidden), expected)
    assert "forward" not in vars(norm)


def test_a_hooked_norm_keeps_its_hook():
    norm = LlamaRMSNorm(4)
    norm.forward = hook = torch.neg
    with fusing_norms(norm):
        assert norm.forward is hook
    assert norm.forward is hook
