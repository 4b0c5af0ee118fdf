"""A folder gives the model that its owner means, or says what it is."""

import json
import shutil

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from support import save_adapter, save_tiny_model, tiny_network, tiny_tokenizer
from transformers import AutoConfig, AutoModelForImageTextToText

from icldyn import InputError, extract_pdfs, load_model
from icldyn.hub import Source
from icldyn.llm.survey import parameters

TEXT = {"vocab_size": 16, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "head_dim": 8}
TEXT |= {"num_attention_heads": 4, "num_key_value_heads": 2, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
MULTIMODAL = {
    "mistral3": ({"model_type": "mistral"}, VISION | {"model_type": "pixtral", "head_dim": 8}),
    "qwen2_5_vl": (
        {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}},
        {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32},
    ),
    "llama4": (
        {"intermediate_size_mlp": 64, "num_local_experts": 2},
        VISION | {"vision_output_dim": 16, "projector_input_dim": 16, "projector_output_dim": 16},
    ),
}


def assert_predicts_as(model, network):
    """The state after 84, 20, by a plain forward pass for each of its first digits."""
    tokenizer = tiny_tokenizer()
    prompts = [tokenizer.convert_tokens_to_ids(["<s>", *f"84,20,{digit}"]) for digit in range(10)]
    with torch.no_grad():
        logits = network(input_ids=torch.tensor(prompts), use_cache=False).logits
    digits = logits[:, -2:, tokenizer.convert_tokens_to_ids(list("0123456789"))].softmax(-1).numpy()
    expected = digits[0, 0][:, np.newaxis] * digits[:, 1]
    found = extract_pdfs(model, [84, 20, 36], 2, 0.0).probabilities()[-1]
    assert found == pytest.approx(expected.ravel(), abs=1e-5)


def edit_json(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def edit_tensors(file, change):
    tensors = {name: tensor.clone() for name, tensor in change(load_file(file)).items()}
    save_file(tensors, file, {"format": "pt"})


def save_multimodal(folder, family):
    text, vision = MULTIMODAL[family]
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, text_config=TEXT | text, vision_config=vision)
    network = AutoModelForImageTextToText.from_config(config).eval()
    for weight in network.parameters():
        if weight.ndim > 1:
            torch.nn.init.normal_(weight, std=0.2)
    network.save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return network


@pytest.mark.parametrize(
    ("family", "tied", "settings"),
    [
        ("llama", False, {"target_modules": "all-linear", "use_rslora": True}),
        ("llama", False, {"use_dora": True, "modules_to_save": ["lm_head", "norm"]}),
        ("llama", True, {"target_modules": ["lm_head"]}),
        ("llama", True, {"target_modules": ["embed_tokens"]}),
        ("llama", True, {"modules_to_save": ["embed_tokens"]}),
        ("llama", True, {"trainable_token_indices": [4, 5]}),
        ("llama", False, {"added_tokens": 3}),
        ("llama", True, {"added_tokens": 3, "target_modules": ["embed_tokens", "lm_head"]}),
        ("llama", False, {"added_tokens": 3, "modules_to_save": ["embed_tokens", "lm_head"]}),
        ("llama", True, {"target_modules": ["embed_tokens", "q_proj"], "ensure_weight_tying": True}),
        ("llama", False, {"layer_replication": [[0, 2], [1, 2]]}),
        ("gpt2", True, {"target_modules": ["c_attn"], "fan_in_fan_out": True}),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning:peft")
def test_an_adapter_is_merged_into_its_base(tmp_path, family, tied, settings):
    base = save_tiny_model(tmp_path / "base", family, tie_word_embeddings=tied)
    stored = (base / "model.safetensors").read_bytes()
    unmerged = save_adapter(tmp_path / "adapter", base, **settings)
    model = load_model(tmp_path / "adapter", "cpu")
    assert_predicts_as(model, unmerged)
    assert not [name for name, _ in model.network.named_parameters() if "lora" in name]
    assert (base / "model.safetensors").read_bytes() == stored


def test_a_merge_that_changes_the_model_is_refused(tmp_path, monkeypatch):
    base = save_tiny_model(tmp_path / "base")
    save_adapter(tmp_path / "adapter", base, layer_replication=[[0, 2], [1, 2]])
    monkeypatch.setattr("icldyn.llm.adapter._copy_shared_weights", lambda _: None)
    with pytest.raises(InputError, match="moves its logits"):
        load_model(tmp_path / "adapter")


def test_an_adapter_has_its_own_tokenizer_or_else_its_bases(tmp_path, tiny_folder):
    save_adapter(tmp_path, tiny_folder)
    assert load_model(tmp_path).tokens.digit_style == "digit"
    tiny_tokenizer(space_first=True).save_pretrained(tmp_path)
    assert load_model(tmp_path).tokens.layout(2).lead == [0, 2]


def test_an_adapter_is_never_merged_in_bfloat16_unless_that_is_asked_for(tmp_path, tiny_folder, monkeypatch):
    save_adapter(tmp_path, tiny_folder)
    monkeypatch.setattr("icldyn.llm.precision.half_precisions", lambda _: [torch.float16, torch.bfloat16])
    monkeypatch.setattr("icldyn.llm.precision.ALLOWED_LOSS_SHIFT", 0.0)
    model = load_model(tmp_path)
    assert (list(model.precision_trial), model.network.dtype) == (["float16"], torch.float32)
    assert {weight.dtype for weight in load_model(tmp_path, dtype="bfloat16").network.parameters()} == {torch.bfloat16}


def test_a_base_that_has_moved_can_be_named(tmp_path):
    unmerged = save_adapter(tmp_path / "adapter", save_tiny_model(tmp_path / "base"))
    moved = (tmp_path / "base").rename(tmp_path / "moved")
    with pytest.raises(InputError, match=r"needs its base model, but there is no model folder .*base_model_name"):
        load_model(tmp_path / "adapter")
    assert_predicts_as(load_model(tmp_path / "adapter", base=moved), unmerged)


@pytest.mark.parametrize("peft_is_seen", [True, False])
def test_an_adapter_beside_full_weights_is_refused(tmp_path, tiny_folder, monkeypatch, peft_is_seen):
    for module in ("integrations.peft", "models.auto.auto_factory"):
        monkeypatch.setattr(f"transformers.{module}.is_peft_available", lambda: peft_is_seen)
    save_adapter(shutil.copytree(tiny_folder, tmp_path / "both"), tiny_folder)
    with pytest.raises(InputError, match="both an adapter and full weights"):
        load_model(tmp_path / "both")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"peft_type": "PROMPT_TUNING"}, "only LoRA"),
        ({"task_type": "SEQ_CLS"}, "for the task SEQ_CLS"),
        ({"base_model_name_or_path": None}, "names none"),
        ({"target_modules": ["q_proj"]}, "no place for: .*v_proj"),
        ({"target_modules": ["q_proj", "k_proj", "v_proj"]}, "lacks tensors: .*k_proj"),
        ({"target_modules": ["c_attn"]}, "cannot be merged .*c_attn"),
        ({"r": 3}, "cannot be merged .*size mismatch"),
    ],
)
def test_an_adapter_that_does_not_fit_is_refused(tmp_path, tiny_folder, changes, cause):
    save_adapter(tmp_path, tiny_folder)
    edit_json(tmp_path / "adapter_config.json", **changes)
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path)


def test_an_adapters_pickle_is_read_only_if_it_holds_tensors(tmp_path, tiny_folder):
    unmerged = save_adapter(tmp_path, tiny_folder)
    tensors = load_file(tmp_path / "adapter_model.safetensors")
    torch.save(tensors, tmp_path / "adapter_model.bin")
    (tmp_path / "adapter_model.safetensors").unlink()
    assert_predicts_as(load_model(tmp_path), unmerged)
    torch.save(tensors | {"extra": tmp_path}, tmp_path / "adapter_model.bin")
    with pytest.raises(InputError, match="pickle of more than tensors"):
        load_model(tmp_path)


@pytest.mark.parametrize("family", MULTIMODAL)
def test_a_multimodal_checkpoint_runs_as_its_language_model(tmp_path, family):
    network = save_multimodal(tmp_path, family)
    model = load_model(tmp_path, "cpu")
    assert_predicts_as(model, network)
    assert parameters(Source(str(tmp_path))) == model.network.num_parameters()


@pytest.mark.parametrize("family", ["mistral3", "llama4"])
def test_so_does_an_adapter_of_one(tmp_path, family):
    settings = LoraConfig(r=2, target_modules=["v_proj"], init_lora_weights=False)
    unmerged = get_peft_model(save_multimodal(tmp_path / "base", family), settings).eval()
    unmerged.save_pretrained(tmp_path / "adapter")
    assert_predicts_as(load_model(tmp_path / "adapter", base=tmp_path / "base"), unmerged)


@pytest.mark.parametrize("family", ["llama", "mistral3", "llama4"])
def test_tensors_that_the_network_does_not_use_are_refused(tmp_path, family):
    if family in MULTIMODAL:
        save_multimodal(tmp_path, family)
    else:
        save_tiny_model(tmp_path, family)

    def with_lora(tensors):
        name = next(name for name in tensors if "vision" not in name and name.endswith("v_proj.weight"))
        return tensors | {name.replace(".weight", ".lora_A.weight"): torch.ones(2, 32)}

    edit_tensors(tmp_path / "model.safetensors", with_lora)
    with pytest.raises(InputError, match=r"does not use.*v_proj\.lora_A"):
        load_model(tmp_path)


def test_the_masks_that_old_checkpoints_store_are_no_weights(tmp_path):
    save_tiny_model(tmp_path, "gpt2")
    masks = {"transformer.h.0.attn.masked_bias": torch.tensor(-1e4), "transformer.h.0.attn.bias": torch.ones(4, 4)}
    edit_tensors(tmp_path / "model.safetensors", lambda tensors: tensors | masks)
    assert_predicts_as(load_model(tmp_path), tiny_network("gpt2"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"vocab_size": 15}, r"\(16, 32\), not \(15, 32\).*set vocab_size"),
        ({"num_hidden_layers": 1}, r"does not use.*layers\.1\."),
        ({"model_type": "t5"}, "type t5, which is not a causal language model"),
    ],
)
def test_a_configuration_of_another_network_is_refused(tmp_path, changes, cause):
    edit_json(save_tiny_model(tmp_path) / "config.json", **changes)
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path)


@pytest.mark.parametrize("prefix", ["_orig_mod.", "module."])
def test_weights_saved_through_a_wrapper_are_named(tmp_path, prefix):
    weights = save_tiny_model(tmp_path) / "model.safetensors"
    edit_tensors(weights, lambda tensors: {prefix + name: tensor for name, tensor in tensors.items()})
    with pytest.raises(InputError, match=rf"such as {prefix}lm_head\.weight.*unwrap"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("files", "named", "cause"),
    [
        (["checkpoint-500/config.json"], "", "Name one of them: .*checkpoint-500"),
        (["config.json", "checkpoint-500/adapter_config.json"], "", "Name one of them: .*checkpoint-500"),
        (["tiny.gguf"], "", "format GGUF"),
        (["tiny.gguf"], "tiny.gguf", "format GGUF"),
        (["model.safetensors"], "model.safetensors", "is a file. Name the model's folder"),
        (["model.safetensors"], "", "has no config.json"),
        (["config.json", "weights.pt"], "", "has no weights"),
    ],
)
def test_what_is_no_model_says_what_it_is(tmp_path, files, named, cause):
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path / named)


def test_weights_of_an_earlier_save_beside_new_shards_are_refused(tmp_path):
    save_tiny_model(tmp_path)
    tiny_network(seed=1).save_pretrained(tmp_path, max_shard_size="20KB")
    with pytest.raises(InputError, match=r"both as model\.safetensors and in shards"):
        load_model(tmp_path, "cpu")
