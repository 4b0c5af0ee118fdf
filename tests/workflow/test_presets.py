from support import records, snakemake, table

from icldyn.config.load import load_config


def test_preset_gpu_at_a_tiny_scale(tiny_folder, tmp_path):
    preset = load_config({"preset": "gpu"})
    assert [entry.name for entry in preset.dynamics.checkpoints] == [
        f"SmolLM2-{size}" for size in ("135M", "360M", "1.7B")
    ]
    config = {
        "preset": "gpu",
        "outdir": str(tmp_path / "out"),
        "hardware": {"device": "cpu"},
        "dynamics": {"checkpoints": [str(tiny_folder)], "systems": ["ou"], "seeds": [0], "states": 12},
        "ode": {"length": 5e-6, "snapshots": 0, "recipes": {"paper": {"linear": {"training": {"prompts": 2}}}}},
    }
    snakemake(config, "fits", tmp_path / "out/ode/errors/linear-gpt2-12l-seed0/pair.h5")
    assert {row["digits"] for row in table(tmp_path / "out/fits.csv")} == {"3"}
    (trained,) = (record for record in records(tmp_path / "out").values() if record["stage"] == "train")
    assert (trained["params"]["recipe"], trained["params"]["training"]["steps"]) == ("paper", 3)
    assert trained["facts"]["parameters"] > 12 * 12 * 256**2
