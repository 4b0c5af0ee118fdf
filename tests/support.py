"""Tiny random models, and running the workflow as a user would."""

import atexit
import csv
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import threading
from contextlib import contextmanager
from functools import cache
from http.server import ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SMOLLM, SMOLLM_REVISION = "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
GPT2, GPT2_REVISION = "openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e"


def tiny_tokenizer(space_first=False, merged=False, bos=True):
    """One token a digit. LLaMA-2 puts a space token first; ``merged`` has GPT-2's tokens of several digits."""
    from tokenizers import Tokenizer, models, normalizers
    from transformers import PreTrainedTokenizerFast

    words = ["<s>", "</s>", "▁", ",", *"9876543210", *(["84"] if merged else [])]
    core = Tokenizer(models.BPE({word: index for index, word in enumerate(words)}, [("8", "4")] if merged else []))
    if space_first:
        core.normalizer = normalizers.Prepend("▁")
    return PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>" if bos else None, eos_token="</s>")


def family_tokenizer(kind, further=""):
    """Tokenizers built as each family's is, with only the tokens that numbers need, and these characters."""
    from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers
    from transformers import PreTrainedTokenizerFast

    space = "▁" if kind == "llama2" else "Ġ"
    pairs = [(a, b) for a in "0123456789" for b in "0123456789"]
    merges = {
        "llama2": [("▁", "▁")],
        "qwen": [("Ġ", "Ġ")],
        "llama3": [*pairs, *((a + b, c) for a, b in pairs for c in "0123456789")],
        "pythia": [*(("Ġ", digit) for digit in "0123456789"), *pairs[::3], ("15", "0"), ("36", "2")],
    }[kind]
    words = ["<s>", "</s>", space, ",", ".", *"9876543210", *(a + b for a, b in merges), *further]
    vocabulary = {word: index for index, word in enumerate(words)}
    core = Tokenizer(models.BPE(vocabulary, merges, ignore_merges=kind == "llama3"))
    if kind == "llama2":
        core.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
        core.decoder = decoders.Replace("▁", " ")
    else:
        number = {"qwen": r"\p{N}", "llama3": r"\p{N}{1,3}", "pythia": r" ?\p{N}+"}[kind]
        split = pre_tokenizers.Split(Regex(number + r"| ?[^\s\p{N}]+|\s+"), "isolated")
        core.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(False, use_regex=False)])
        core.decoder = decoders.ByteLevel()
    return PreTrainedTokenizerFast(tokenizer_object=core, bos_token=None if kind == "qwen" else "<s>", eos_token="</s>")


def tiny_network(family="llama", seed=0, **changes):
    """Weights of N(0, 0.2), since the usual small ones make every distribution flat and hide mistakes."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    shape = {"vocab_size": 16, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    shape |= {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None, "max_position_embeddings": 512}
    if family not in ("gpt2", "gpt_neox", "bloom", "mamba", "openai-gpt", "rwkv", "bert"):
        shape |= {"num_key_value_heads": 2, "intermediate_size": 64, "head_dim": 8}
    torch.manual_seed(seed)
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **shape | changes))
    for weight in network.parameters():
        if weight.ndim > 1:
            torch.nn.init.normal_(weight, std=0.2)
    return network.eval()


def save_tiny_model(folder, family="llama", seed=0, tokenizer=None, **changes):
    tokenizer = tokenizer or tiny_tokenizer()
    described = {"vocab_size": max(len(tokenizer), 16), "bos_token_id": tokenizer.bos_token_id}
    tiny_network(family, seed, **described | changes).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_adapter(folder, base, seed=0, named=None, added_tokens=0, **settings):
    """A random LoRA adapter of the folder ``base``, which it calls ``named``. Returns peft's unmerged network."""
    import torch
    from peft import LoraConfig, get_peft_model
    from transformers import AutoModelForCausalLM

    torch.manual_seed(seed)
    network = AutoModelForCausalLM.from_pretrained(base)
    if added_tokens:
        network.resize_token_embeddings(network.config.vocab_size + added_tokens, mean_resizing=False)
    adapted = get_peft_model(network, LoraConfig(task_type="CAUSAL_LM", r=2, **settings))
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.data += 0.1 * torch.randn_like(weight)
    adapted.peft_config["default"].base_model_name_or_path = named or str(base)
    adapted.save_pretrained(folder, save_embedding_layers=bool(added_tokens))
    return adapted.eval()


def save_model_with_code(folder, witness):
    """The tiny Llama under a type that only its own code defines. Importing that code makes the file ``witness``."""
    (save_tiny_model(folder) / "own.py").write_text(
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        f"open({str(witness)!r}, 'w').close()\n"
        "class OwnConfig(LlamaConfig):\n    model_type = 'own'\n"
        "class OwnModel(LlamaForCausalLM):\n    config_class = OwnConfig\n"
    )
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"}
    config = json.loads((folder / "config.json").read_text()) | {"model_type": "own", "auto_map": classes}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def tiny_config(model, outdir, **changes):
    """A few figures of both studies, in seconds."""
    from icldyn.config.load import merge

    training = {"architecture": {"width": 16, "heads": 1, "hidden": 16}, "prompts": 4}
    config = {
        "preset": "smoke",
        "outdir": str(outdir),
        "figures": ["dyn04", "dyn09", "dyn08", "fits", "ode02"],
        "dynamics": {
            "checkpoints": [{"id": str(model), "name": "tiny"}],
            "systems": ["markov", "brownian"],
            "markov_sizes": [],
            "states": 30,
        },
        "ode": {
            "recipe": "fast",
            "length": 0.001,
            "snapshots": 0,
            "recipes": {"fast": {"linear": {"depths": [1], "training": training}}},
            "evaluation": {"held_out": 16, "probes": 16, "map_points": 3},
        },
    }
    return merge(config, changes)


@cache
def warm_python(with_icldyn=False):
    """A program that stands in for Python, and has the large libraries imported already. See ``warm/server.py``."""
    folder, scripts = Path(tempfile.mkdtemp()), ROOT / "tests/warm"
    program, address = folder / "python", folder / "socket"
    client = shlex.join([sys.executable, "-IS", str(scripts / "client.py"), str(address)])
    program.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    program.chmod(0o755)
    preloaded = [ROOT / "src"] if with_icldyn else []
    with socket.create_server(str(address), family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-E", "-u", scripts / "server.py", str(listener.fileno()), program, *preloaded],
            env=os.environ | {"OMP_NUM_THREADS": "1"},  # threads do not survive a fork
            pass_fds=[listener.fileno()],
        )
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.terminate)
    return program


def command(*words, cwd=ROOT, check=True, environment=None, warm=None):
    """Run a module of this environment, with stdout and stderr together.

    With an ``environment`` it starts a new Python unless ``warm``, since some variables are read only at the start.
    """
    warm = environment is None if warm is None else warm
    is_this_checkout = "PYTHONPATH" not in (environment or {})
    done = subprocess.run(
        [warm_python(is_this_checkout) if warm else sys.executable, "-m", *map(str, words)],
        cwd=cwd,
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
        check=False,
    )
    assert not check or done.returncode == 0, done.stdout[-5000:]
    return done


def config_file(config, cwd=""):
    path = Path(cwd, config["outdir"]).absolute().with_suffix(".config.json")
    path.write_text(json.dumps(config))
    return path


def snakemake(config, *words, cwd=None, **options):
    """Run the workflow in ``cwd``, by default the folder above the results. A Snakefile there goes before ours."""
    cwd = Path(cwd or Path(config["outdir"]).absolute().parent)
    snakefile = [] if (cwd / "Snakefile").exists() else ["--snakefile", ROOT / "Snakefile"]
    return command("snakemake", *words, *snakefile, "--configfile", config_file(config, cwd), cwd=cwd, **options)


def computed(outdir, run):
    """Call ``run``, and list the files that it computed, by stage. What the cache gave keeps its first run's record."""
    stored = [*Path(outdir).glob("records/**/*.json"), *Path(outdir).glob(".icldyn-cache/*/*/record.json")]
    before = [(record["stage"], record["run"]) for record in (json.loads(path.read_text()) for path in stored)]
    run()
    found = {}
    for path, record in records(outdir).items():
        if (record["stage"], record["run"]) not in before:
            found.setdefault(record["stage"], set()).add(path)
    return found


def icldyn(*words, **options):
    return command("icldyn", *words, **options)


def records(outdir):
    """Each record as it is stored, by its first output."""
    folder = Path(outdir) / "records"
    return {str(p.relative_to(folder))[:-5]: json.loads(p.read_text()) for p in folder.rglob("*.json")}


def table(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def copy_checkout(target):
    """The product's own files, as a new clone has them."""
    for name in ("src", "rules", "config", "profiles", "workflow", "envs"):
        shutil.copytree(ROOT / name, target / name)
    shutil.copy(ROOT / "Snakefile", target)
    (target / "slurm").symlink_to("profiles/slurm")
    return target


def bare_environment(folder, python=sys._base_executable, packages=None):
    """A virtual environment that has this one's dependencies, and not icldyn."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    (site,) = folder.glob("lib/python*/site-packages")
    (site / "dependencies.pth").write_text(f"{packages or sysconfig.get_path('purelib')}\n")
    return folder


def install(environment, scratch, kind):
    """Install the working tree from a ``wheel`` or a ``git`` URL, and remove what it was built from."""
    source = copy_checkout(scratch / "source")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    if kind == "git":
        for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm test"):
            subprocess.run(["git", *words.split()], cwd=source, check=True)
        package = f"git+{source.as_uri()}"
    else:
        command("pip", "wheel", "--no-deps", "--wheel-dir", scratch, source, warm=False)
        (package,) = scratch.glob("*.whl")
    python = environment / "bin/python"
    command("pip", "--python", python, "install", "--no-deps", "--ignore-installed", package, warm=False)
    shutil.rmtree(scratch)
    return environment


@contextmanager
def serving(handler):
    """An HTTP server on loopback, by its address."""
    quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
