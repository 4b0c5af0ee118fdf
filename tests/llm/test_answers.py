"""Many questions about one context, against a separate prompt for each."""

import numpy as np
import pytest
from support import family_tokenizer, tiny_network

from icldyn import extract_pdfs, load_model
from icldyn.llm.answers import answers

NETWORKS = {"llama2": "llama", "llama3": "olmo2", "pythia": "gpt_neox"}


@pytest.mark.parametrize("kind", NETWORKS)
def test_each_answer_is_that_of_a_prompt_with_no_other_question(kind):
    tokenizer = family_tokenizer(kind)
    network = tiny_network(NETWORKS[kind], vocab_size=len(tokenizer), bos_token_id=tokenizer.bos_token_id)
    model = load_model(network, tokenizer=tokenizer)
    context, questions = np.array([84, 20, 36, 7]), np.array([58, 3, 99, 58])
    found = answers(model, context, questions, 2, "auto")
    for question, answer in zip(questions, found, strict=True):
        alone = extract_pdfs(model, [*context, question, 0], tolerance=0, first=5, method="reference")
        assert answer == pytest.approx(alone.probabilities()[0], abs=2e-5)
    assert np.abs(found[0] - found[1]).max() > 2e-4
