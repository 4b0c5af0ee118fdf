"""The attention kernels against float64, and the self-check that chooses among them.

CUDA's fused kernel cannot run without a GPU. A stand-in keeps to its rules, as torch's ``kernel_forward.h`` has them.
"""

import itertools

import numpy as np
import pytest
import torch
from support import save_tiny_model, tiny_network, tiny_tokenizer
from torch._subclasses.fake_tensor import FakeTensorMode

from icldyn import extract_pdfs, load_model
from icldyn.llm import batched, selfcheck
from icldyn.llm.attention import KeyValueStore, LayerAttention, TreePass, _dot_products, merge
from icldyn.llm.kernels import attend_by_products, attend_fused, attend_on_cpu, kernels_for

CODES = np.random.default_rng(1).integers(100, size=70)
FUSED = "_scaled_dot_product_efficient_attention"
needs_cuda = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")]


def stand_in(query, key, value, bias, compute_log_sumexp, is_causal, scale):
    assert compute_log_sumexp
    assert query.shape[:2] == key.shape[:2] == value.shape[:2]
    assert bias is None or bias.shape == (*query.shape[:3], key.shape[2])
    for tensor in (query, key, value, *([] if bias is None else [bias])):
        assert (tensor.ndim, tensor.dtype, tensor.stride(3)) == (4, query.dtype, 1)
        assert not any(number % 8 for number in (*tensor.stride()[:3], tensor.storage_offset()))
    scores = query.float() @ key.float().mT * scale + (0 if bias is None else bias)
    if is_causal:
        scores += torch.full_like(scores, -torch.inf).triu(1)
    output = (scores.softmax(-1) @ value.float()).to(query.dtype).transpose(1, 2).contiguous().transpose(1, 2)
    return output, torch.nn.functional.pad(scores.logsumexp(-1), (0, -query.shape[2] % 32), value=torch.inf), None, None


def rounding(query, keys, values, mask, scale):
    """Scores in the model's own precision."""
    scores = ((query * scale) @ keys[:, None].mT).float()
    if mask is not None:
        scores += torch.full_like(scores, -torch.inf).triu(1) if mask == "causal" else mask
    return scores.softmax(-1).to(values.dtype) @ values[:, None], scores.logsumexp(-1)


@pytest.fixture
def fused(monkeypatch):
    """Gives the CPU CUDA's choice of kernels, with this function as torch's fused one."""

    def install(function):
        monkeypatch.setattr(torch.ops.aten, FUSED, function)
        monkeypatch.setattr(selfcheck, "kernels_for", lambda _: kernels_for(torch.device("cuda")))

    return install


def errors(kernel, dtype, masking, device="cpu"):
    """Of the output, relative, and of the log-sum-exp, at scores near 100."""
    torch.manual_seed(0)
    tokens, first_hidden = {"none": (37, 203), "bias": (37, 100), "window": (37, 150), "causal": (203, 1)}[masking]
    query, keys = ((torch.randn(2, *shape, 64) + 3.5).to(dtype) for shape in ((3, tokens), (203,)))
    values = torch.randn(2, 203, 64).to(dtype)
    bias = torch.full((tokens, 203), -torch.inf, dtype=dtype).triu(first_hidden)
    if masking == "window":  # it hides whole tiles at the start too
        bias += torch.full_like(bias, -torch.inf).tril(130)
    scores = torch.einsum("hgtw,hlw->hgtl", query.double(), keys.double()) / 8 + bias
    expected = torch.einsum("hgtl,hlw->hgtw", scores.softmax(-1), values.double())
    mask = {"none": None, "bias": bias.to(device), "window": bias.to(device), "causal": "causal"}[masking]
    output, score = kernel(query.to(device), keys.to(device), values.to(device), mask, 1 / 8)
    assert (output.dtype, score.dtype) == (dtype, torch.float32)
    return float((output.cpu() - expected).norm() / expected.norm()), float(
        (score.cpu() - scores.logsumexp(-1)).abs().max()
    )


@pytest.mark.parametrize("masking", ["none", "bias", "window", "causal"])
@pytest.mark.parametrize(("dtype", "gap"), [(torch.bfloat16, 3e-3), (torch.float16, 4e-4), (torch.float32, 1e-4)])
@pytest.mark.parametrize(
    ("kernel", "device"),
    [
        *((kernel, "cpu") for kernel in (attend_on_cpu, attend_by_products, attend_fused)),
        *(pytest.param(kernel, "cuda", marks=needs_cuda) for kernel in (attend_by_products, attend_fused)),
    ],
)
def test_every_kernel_is_accurate_at_large_scores(fused, kernel, device, dtype, gap, masking):
    if device == "cpu":
        fused(stand_in)
    elif dtype == torch.bfloat16 and not torch.cuda.is_bf16_supported(including_emulation=False):
        pytest.skip("this card has no bfloat16")
    output, score = errors(kernel, dtype, masking, device)
    assert output < gap
    assert score < 1e-3


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize("groups", [1, 3])
def test_a_tokens_score_for_its_own_key_is_not_rounded_to_half_precision(device, groups):
    torch.manual_seed(0)
    query, key = ((torch.randn(*shape, 37, 64) + 3.5).half() for shape in ((5, groups), (5,)))
    expected = torch.einsum("hgtw,htw->hgt", query.double(), key.double())
    found = _dot_products(query.to(device), key.to(device))
    assert (found.cpu() - expected).abs().max() < 1e-2  # float16 steps by 0.5 at these scores


@pytest.mark.parametrize("family", ["llama", "gpt2", "gpt_neox", "phi3"])
def test_real_layers_keep_to_the_fused_kernels_rules(tmp_path, fused, family):
    fused(stand_in)
    model = load_model(save_tiny_model(tmp_path, family), "cpu")
    found, expected = (extract_pdfs(model, CODES[:9], 2, 0.0, method=method) for method in ("auto", "reference"))
    assert found.probabilities() == pytest.approx(expected.probabilities(), abs=1e-5)
    assert model.notices == []


def raising_past(length):
    def kernel(query, key, *rest, **options):
        if key.shape[2] > length:
            raise RuntimeError("cutlassF: no kernel found to launch!")
        return stand_in(query, key, *rest, **options)

    return kernel


def wrong_past_a_tile(query, key, value, bias, **options):
    """Only without a mask, which leaves it to the long prompt to find."""
    kept = slice(64 if bias is None and not options["is_causal"] else None)
    return stand_in(query, key[:, :, kept], value[:, :, kept], bias, **options)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (raising_past(0), "no kernel found"),
        (raising_past(selfcheck.LONG_TOKENS), "no kernel found"),  # so only after the self-check
        (wrong_past_a_tile, "after a long prompt"),
    ],
)
def test_products_take_over_from_a_faulty_fused_kernel(tiny_folder, fused, function, cause):
    expected = extract_pdfs(load_model(tiny_folder, "cpu"), CODES, 2, 0.0).probabilities()
    fused(function)
    model = load_model(tiny_folder, "cpu")
    for _ in range(2):
        assert extract_pdfs(model, CODES, 2, 0.0).probabilities() == pytest.approx(expected, abs=1e-5)
    (notice,) = model.notices
    assert notice.startswith("attends by plain matrix products")
    assert cause in notice


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_the_self_check_catches_scores_rounded_to_half_precision(tiny_folder, monkeypatch, dtype):
    monkeypatch.setattr(selfcheck, "kernels_for", lambda _: [rounding])
    extract_pdfs(model := load_model(tiny_folder, "cpu", dtype), [84])
    (notice,) = model.notices
    assert notice.startswith("takes the slow reference path")
    assert notice.endswith("in large scores")


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("family", ["qwen2", "gpt2"])
def test_the_self_check_passes_a_sound_model_in_half_precision(tmp_path, fused, family, dtype):
    fused(stand_in)
    extract_pdfs(model := load_model(save_tiny_model(tmp_path, family), "cpu", dtype), [842], 3)
    assert model.notices == []


def test_large_logits_in_half_precision_are_no_fault(tiny_folder):
    model = load_model(tiny_folder, "cpu", "bfloat16")
    head = model.network.get_output_embeddings()
    head.bias = torch.nn.Parameter(torch.full_like(head.weight[:, 0], -300), requires_grad=False)
    extract_pdfs(model, [84])
    assert model.notices == []


@pytest.mark.parametrize("size", [7, 40])
def test_the_self_check_stays_within_a_models_context(tmp_path, size):
    model = load_model(save_tiny_model(tmp_path, "gpt2", max_position_embeddings=size), "cpu")
    extract_pdfs(model, [84, 20])
    assert model.notices == []


def test_only_the_products_are_given_room_for_their_scores(tiny_folder, monkeypatch):
    model, free, tokens = load_model(tiny_folder, "cpu"), 12_000_000, 4000
    monkeypatch.setattr(batched, "free_bytes", lambda _: free)
    monkeypatch.setattr(type(model), "device", torch.device("cuda"))
    with_fused, with_products = (batched.fit_chunk(model, tokens, kernel) for kernel in kernels_for(model.device))
    scores = 4 * model.network.config.num_attention_heads * tokens
    assert with_products * scores < free / 2 < with_fused * scores


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("kernel", [attend_fused, attend_by_products])
def test_the_kernels_on_fake_cuda_tensors(kernel, dtype):
    """Shapes, dtypes and devices by torch's own rules for its fused kernel. No number is computed."""
    with FakeTensorMode():
        query, keys, mask = (
            torch.empty(shape, dtype=dtype, device="cuda") for shape in ((8, 5, 37, 128), (8, 203, 128), (37, 203))
        )
        for output, score in (kernel(query, keys, keys, given, 0.1) for given in (mask, None)):
            assert (output.shape, output.dtype, output.device) == (query.shape, dtype, query.device)
            assert (score.shape, score.dtype, score.device) == (query.shape[:3], torch.float32, query.device)


@pytest.mark.parametrize("kernel", [attend_fused, attend_by_products])
def test_a_trunk_and_a_branch_pass_off_the_cpu(kernel):
    """A CPU build cannot index fake CUDA tensors, so these are on the meta device. Mixing devices still raises."""
    trunk, level = KeyValueStore(50), KeyValueStore(20)
    with FakeTensorMode(allow_non_fake_inputs=True):
        query, key = (
            torch.empty(shape, dtype=torch.bfloat16, device="meta") for shape in ((2, 3, 20, 64), (2, 20, 64))
        )
    with pytest.raises(RuntimeError, match="device"):
        key + torch.empty(64)
    seen = np.arange(11, 31)
    passes = (
        TreePass.along_trunk(kernel, trunk, seen - 1),
        TreePass(kernel, trunk, seen + 1, seen, False, (level, 0), [(level, torch.zeros(20, dtype=torch.long))]),
    )
    for tree_pass, layer in itertools.product(passes, (LayerAttention(0, 0.1), LayerAttention(0, 0.1, 5.0, seen - 4))):
        output = merge(tree_pass.attend(layer, query, key, key))
        assert (output.shape, output.dtype, output.device) == (query.shape, query.dtype, query.device)


def test_large_logits_in_float32_are_no_fault():
    network = tiny_network()
    network.lm_head.weight.data += 3000  # the same for every token, so that only the rounding changes
    model = load_model(network, tokenizer=tiny_tokenizer())
    extract_pdfs(model, [84, 20, 36, 91], tolerance=0)
    assert model.notices == []
