import re
import shlex
import shutil

import pytest
from support import ROOT, config_file, icldyn, tiny_config

from icldyn import InputError
from icldyn.cli.solve_files import find_solver


def test_with_no_model_of_a_users_family_it_gives_the_command_that_trains_one(tiny_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/pendulum.py", "swing.py")
    with pytest.raises(InputError, match=r"where swing\.py defines the family") as refusal:
        find_solver(out := tmp_path / "my results", "train_hidden", "swing")
    program, *words = shlex.split(re.search("`(.*)`", str(refusal.value))[1])
    training = {"architecture": {"width": 16, "heads": 1, "hidden": 16}, "prompts": 2, "examples": 17}
    config = tiny_config(
        tiny_folder, "elsewhere", ode={"equations": ["linear"], "hidden": {"depths": [1], "training": training}}
    )
    assert program == "icldyn"
    icldyn(*words, "--configfile", config_file(config), cwd=tmp_path)
    assert find_solver(out, "train_hidden", "swing").is_file()
