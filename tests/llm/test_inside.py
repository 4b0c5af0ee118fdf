"""Activations, induction scores and ablation, against plain forward passes of networks whose weights were edited."""

import numpy as np
import pytest
import torch
from support import save_adapter, save_tiny_model, tiny_network, tiny_tokenizer
from transformers import AutoModelForCausalLM

import icldyn
from icldyn import InputError, load_model
from icldyn.dynamics.systems import SYSTEMS
from icldyn.llm.ablation import Ablation
from icldyn.llm.fingerprints import patches
from icldyn.user_series.past_scaling import scaled_by_the_past

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the digits")

FAMILIES = ["llama", "qwen3", "gemma2", "gpt2", "gpt_neox"]
HEADS = [(0, 3), (1, 0), (1, 2)]


def edited(folder, heads=()):
    """A plain network, with zeros for the weights that carry these heads into the residual stream."""
    network = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager").requires_grad_(False)
    for layer, head in heads:
        part = slice(8 * head, 8 * head + 8)
        match network.config.model_type:
            case "gpt2":
                network.transformer.h[layer].attn.c_proj.weight[part] = 0
            case "gpt_neox":
                network.gpt_neox.layers[layer].attention.dense.weight[:, part] = 0
            case _:
                network.model.layers[layer].self_attn.o_proj.weight[:, part] = 0
    return network


def run(network, text, **options):
    tokenizer = tiny_tokenizer()
    tokens = [tokenizer.bos_token_id, *tokenizer(text, add_special_tokens=False)["input_ids"]]
    with torch.no_grad():
        return network(torch.tensor([tokens]), **options)


def next_number(network, text):
    """The distribution of the two digits that follow the text."""
    digits = tiny_tokenizer().convert_tokens_to_ids(list("0123456789"))

    def next_digit(text):
        return run(network, text).logits[0, -1, digits].double().softmax(-1).numpy()

    return np.concatenate([share * next_digit(text + str(first)) for first, share in enumerate(next_digit(text))])


def hidden_after(network, text):
    return np.array([layer[0, -1].numpy() for layer in run(network, text, output_hidden_states=True).hidden_states])


def written(codes):
    return "".join(f"{code:02d}," for code in codes)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_ablated_model_equals_a_plain_network_with_the_same_edit(tmp_path, family):
    folder, series = save_tiny_model(tmp_path, family), icldyn.simulate("ou", states=6)
    model, plain = load_model(folder, "cpu", ablate=HEADS), edited(folder, HEADS)
    texts = [written(series.codes[:state]) for state in range(6)]

    expected = np.array([next_number(plain, text) for text in texts])
    assert icldyn.predict(model, series, tolerance=0).probabilities() == pytest.approx(expected, abs=1e-5)
    assert np.abs(next_number(edited(folder), texts[-1]) - expected[-1]).max() > 1e-3
    assert model.notices == []

    hidden = icldyn.activations(model, series)
    assert hidden.shape == (6, 3, 32)
    assert hidden == pytest.approx(np.array([hidden_after(plain, text) for text in texts]), abs=1e-4)

    intact = load_model(plain, tokenizer=tiny_tokenizer())
    assert icldyn.sample_paths(model, series.codes, 2, 4, 3).tolist() == (
        icldyn.sample_paths(intact, series.codes, 2, 4, 3).tolist()
    )


def test_activations_of_a_chain_and_of_several_variables(tiny_folder):
    model, plain = load_model(tiny_folder, "cpu"), edited(tiny_folder)
    chain = icldyn.simulate("markov", states=5)
    expected = hidden_after(plain, "".join(map(str, chain.codes[:4])))
    assert icldyn.activations(model, chain)[4] == pytest.approx(expected, abs=1e-4)

    pair = icldyn.simulate("examples/ou_variables.py", states=5)
    hidden = icldyn.activations(model, pair, icldyn.PromptFormat(after_state="▁"))
    assert hidden.shape == (5, 3, 32)
    text = "".join(f"{first:02d},{second:02d}▁" for first, second in pair.codes[:3])
    assert hidden[3] == pytest.approx(hidden_after(plain, text), abs=1e-4)


def test_activations_follow_a_scale_that_grows_with_the_past(tiny_folder):
    series = scaled_by_the_past(SYSTEMS["brownian"]().simulate(0), 2, 40)
    hidden, plain = icldyn.activations(load_model(tiny_folder, "cpu"), series), edited(tiny_folder)
    assert len(series.stretches()) > 1
    assert len(hidden) == 40
    for codes, first in series.stretches():
        assert hidden[first] == pytest.approx(hidden_after(plain, written(codes[:first])), abs=1e-4)


def induction_circuit():
    """A GPT-2 of two layers that is built by hand. Head 1 of layer 1 is its only induction head.

    The stream has four parts of 32: the token, its position, the token before, and a spare one.
    """
    network = tiny_network("gpt2", hidden_size=128, max_position_embeddings=32).requires_grad_(False)
    for name, weight in network.named_parameters():
        weight.fill_("ln" in name and "weight" in name)
    token, position, before = (slice(32 * part, 32 * part + 32) for part in range(3))
    body, eye = network.transformer, torch.eye(32)
    body.wte.weight[:, token], body.wpe.weight[:, position] = eye[:16], eye

    def head(layer, number):
        """Its queries', keys' and values' weights."""
        return body.h[layer].attn.c_attn.weight.view(128, 3, 4, 32)[:, :, number].unbind(1)

    query, key, value = head(0, 0)
    query[position], key[position], value[token] = 5 * eye, eye.roll(1, 1), eye
    body.h[0].attn.c_proj.weight[:32, before] = eye / 8
    query, key, _ = head(1, 1)
    query[token], key[before] = 5 * eye, eye
    return network


def test_the_score_finds_an_induction_head_that_was_built_by_hand():
    network, tokenizer = induction_circuit(), tiny_tokenizer()
    scores = icldyn.induction_scores(load_model(network, tokenizer=tokenizer))
    assert scores.shape == (2, 4)
    assert scores[1, 1] > 0.9
    assert np.delete(scores, 5).max() < 0.1
    assert load_model(network, tokenizer=tokenizer, ablate={"induction": 1}).ablated == ((1, 1),)
    # It needs the head that marks each token with the one before.
    assert icldyn.induction_scores(load_model(network, tokenizer=tokenizer, ablate=[(0, 0)])).max() < 0.2


@pytest.mark.parametrize("family", FAMILIES)
def test_a_head_that_attends_evenly_scores_one_over_the_tokens_that_it_sees(family):
    network = tiny_network(family).requires_grad_(False)
    for name, weight in network.named_parameters():
        if any(part in name for part in ("q_proj", "c_attn", "query_key_value")):
            weight.zero_()
    model = load_model(network, tokenizer=tiny_tokenizer())
    length = len(model.tokens.ordinary_tokens())
    expected = np.mean(1 / np.arange(length + 2, 2 * length + 2))
    assert icldyn.induction_scores(model) == pytest.approx(np.full((2, 4), expected), abs=1e-6)


def test_looking_inside_leaves_the_network_as_it_was():
    network = tiny_network("gpt2").train()
    model, series = load_model(network, tokenizer=tiny_tokenizer()), icldyn.simulate("ou", states=5)
    for look in (lambda: icldyn.activations(model, series), lambda: icldyn.induction_scores(model)):
        assert np.array_equal(look(), look())  # so with no dropout
    assert (network.training, network.config._attn_implementation, patches(network)) == (True, "sdpa", ())


def test_a_control_takes_other_heads_of_the_same_layers():
    scores = np.random.default_rng(0).random((6, 8))
    strongest = Ablation.parse({"induction": 5}).choose(scores)
    assert sorted(scores[head] for head in strongest) == sorted(scores.ravel())[-5:]
    controls = [Ablation.parse({"random": 5, "seed": seed}).choose(scores) for seed in range(4)]
    assert len(set(controls)) == 4
    for control in controls:
        assert [layer for layer, _ in control] == [layer for layer, _ in strongest]
        assert not set(control) & set(strongest)
    with pytest.raises(InputError, match="3 of them are in layer 0, which has only 1 others"):
        Ablation.parse({"random": 3}).choose(np.array([[3, 2, 1, 0], [0, 0, 0, 0]]))


def test_a_network_in_memory_stays_intact_and_its_later_weights_count():
    network, tokenizer, series = tiny_network(), tiny_tokenizer(), icldyn.simulate("ou", states=5)
    before = run(network, "12,").logits
    intact, ablated = (load_model(network, tokenizer=tokenizer, ablate=heads) for heads in (None, HEADS))
    first = icldyn.predict(ablated, series)
    assert torch.equal(run(network, "12,").logits, before)
    assert first.predictor != icldyn.predict(intact, series).predictor

    network.model.layers[0].self_attn.o_proj.weight.data *= 2
    again = icldyn.predict(load_model(network, tokenizer=tokenizer, ablate=HEADS), series).probabilities()
    assert icldyn.predict(ablated, series).probabilities() == pytest.approx(again, abs=1e-7)
    assert np.abs(first.probabilities() - again).max() > 1e-3


def test_a_network_that_was_ablated_still_says_so(tiny_folder):
    network = load_model(tiny_folder, "cpu", ablate=torch.tensor([[0, 1]])).network
    assert load_model(network, tokenizer=tiny_folder, ablate=[(1, 2)]).ablated == ((0, 1), (1, 2))


def test_an_adapter_is_ablated_with_its_update(tiny_folder, tmp_path):
    adapter, series = tmp_path / "adapter", icldyn.simulate("ou", states=5)
    save_adapter(adapter, tiny_folder)
    load_model(adapter, "cpu").network.save_pretrained(tmp_path / "merged")
    expected = next_number(edited(tmp_path / "merged", HEADS), written(series.codes[:3]))
    found = icldyn.predict(load_model(adapter, "cpu", ablate=HEADS), series, tolerance=0).probabilities()
    assert found[3] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("ablate", "cause"),
    [
        ([(2, 0)], "head 0 of layer 2, but .* has 2 layers of 4 heads"),
        ([(0, 4)], "head 4 of layer 0"),
        (np.where([[0, 1, 1]]), "Use np.argwhere"),
        ({"induction": 9}, "asks for 9 heads"),
        *(
            (wrong, "must be a list of")
            for wrong in ([(-1, 0)], [(0, 1.5)], (1, 2), "12", 8, {"induction": 2, "seed": 1}, {"induction": True})
        ),
    ],
)
def test_heads_that_the_model_lacks_are_refused(tiny_folder, ablate, cause):
    with pytest.raises(InputError, match=cause):
        load_model(tiny_folder, "cpu", ablate=ablate)


@pytest.mark.parametrize(("family", "changes"), [("mamba", {}), ("lfm2", {"layer_types": ["conv", "full_attention"]})])
def test_other_networks_are_refused(tmp_path, family, changes):
    model = load_model(save_tiny_model(tmp_path, family, **changes), "cpu")
    for look in (
        lambda: icldyn.activations(model, icldyn.simulate("ou", states=5)),
        lambda: icldyn.induction_scores(model),
        lambda: load_model(tmp_path, "cpu", ablate=[(1, 0)]),
    ):
        with pytest.raises(InputError, match=f"cannot look inside .* of the type {family}"):
            look()
