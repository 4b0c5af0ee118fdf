"""The reference path frees what it has used, and makes do with little."""

import gc
import weakref

import numpy as np
import pytest
import torch
from support import save_tiny_model

from icldyn import InputError, extract_pdfs, load_model

CODES = np.random.default_rng(0).integers(100, size=12)


def test_a_series_cache_is_freed_without_the_collector(tiny_folder):
    model, caches = load_model(tiny_folder, "cpu"), []
    extract_pdfs(model, [84])

    def watch(_, __, output):
        caches.extend(weakref.ref(value) for value in output.values() if hasattr(value, "layers"))

    model.network.register_forward_hook(watch)
    gc.disable()
    try:
        extract_pdfs(model, CODES[:3], method="reference")
        assert caches
        assert not any(cache() is not None for cache in caches)
    finally:
        gc.enable()


def with_room_for(tokens, model):
    """It fails at the logits, when the pass has already written to the cache."""

    class Limited(torch.nn.Linear):
        def forward(self, hidden):
            if hidden.shape[1] > tokens:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return super().forward(hidden)

    model.network.get_output_embeddings().__class__ = Limited  # a hook would have the model checked again
    return model


@pytest.mark.parametrize(("family", "changes"), [("llama", {}), ("mamba", {}), ("mistral", {"sliding_window": 8})])
def test_a_prompt_that_does_not_fit_is_read_in_parts(tmp_path, caplog, family, changes):
    model = load_model(save_tiny_model(tmp_path, family, **changes), "cpu")
    expected = extract_pdfs(model, CODES, 2, 0.0, method="reference")
    found = extract_pdfs(with_room_for(12, model), CODES, 2, 0.0, method="reference")
    assert found.probabilities() == pytest.approx(expected.probabilities(), abs=1e-5)
    assert found.outside == pytest.approx(expected.outside, abs=1e-5)
    assert "going on with 10 tokens" in caplog.text


@pytest.mark.parametrize(("family", "tokens"), [("llama", 0), ("openai-gpt", 20)])
def test_where_nothing_helps_the_cause_and_the_cure_are_named(tmp_path, family, tokens):
    extract_pdfs(model := load_model(save_tiny_model(tmp_path, family), "cpu"), [84])
    with pytest.raises(InputError, match=r"ran out of memory on cpu with 12 states \(37 tokens\).*Use fewer states"):
        extract_pdfs(with_room_for(tokens, model), CODES, method="reference")
