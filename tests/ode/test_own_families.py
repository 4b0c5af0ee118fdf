import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import ROOT

from icldyn import InputError
from icldyn.ode.hidden.evaluation import evaluate
from icldyn.ode.hidden.own_families import load_family, try_family
from icldyn.ode.hidden.prompts import draw_problems, solved_prompts
from icldyn.ode.streams import CPU, stream

HEAD = "import math\nimport numpy as np\nimport torch\nfrom scipy import stats\n"
SOUND = {"PARAMETERS": '{"k": (1, 2)}', "INITIAL": '{"x": (0, 1)}', "T_END": "1", "field": "lambda t, y, k: -k * y"}
TWO = '{"x": (0, 1), "v": (0, 1)}'


def written(folder, **changes):
    lines = [f"{name} = {text}" for name, text in (SOUND | changes).items() if text is not None]
    (folder / "own.py").write_text(HEAD + "\n".join(lines))
    return folder / "own.py"


def problems(file):
    family, generator = load_family(file), stream(CPU, "tests")
    parameters, initial = draw_problems(family, 5, 1, generator)
    return (
        parameters.numpy(),
        initial[..., 0].numpy(),
        solved_prompts(family, parameters, initial, generator).exact[:, 0].numpy(),
    )


def test_the_example_is_a_pendulum():
    try_family(ROOT / "examples/pendulum.py")
    parameters, initial, exact = problems(ROOT / "examples/pendulum.py")
    options = {"method": "DOP853", "rtol": 1e-13, "atol": 1e-14, "max_step": 0.05, "t_eval": np.linspace(0, 3, 16)}
    damping, length = parameters[:, 0]
    slope = lambda t, y: [y[1], -damping * y[1] - 9.81 / length * np.sin(y[0])]  # noqa: E731
    assert exact[0] == pytest.approx(solve_ivp(slope, (0, 3), initial[:, 0], **options).y, abs=1e-8)


@pytest.mark.parametrize(
    ("changes", "truth"),
    [
        ({}, lambda t, x, k: x * np.exp(-k * t)),
        ({"field": "lambda t, y, k: [-k * y[0]]", "PARAMETERS": '{"k": [1, 2]}'}, lambda t, x, k: x * np.exp(-k * t)),
        ({"field": "lambda t, y, k: (-k * y,)"}, lambda t, x, k: x * np.exp(-k * t)),
        ({"field": "lambda t, y, k: k * torch.cos(t)"}, lambda t, x, k: x + k * np.sin(t)),
        ({"field": "lambda t, y, k: 2", "INITIAL": '{"x": 3}'}, lambda t, x, k: 3 + 2 * t + 0 * x),
        ({"field": "lambda t, y, k: (y[1] * 0 + k, 1)", "INITIAL": TWO}, lambda t, x, k: x + k * t),
        (
            {"field": "lambda t, y, k: torch.stack([-k * y[0], y[0]])", "INITIAL": TWO},
            lambda t, x, k: x * np.exp(-k * t),
        ),
        (
            {"field": "lambda t, y, k: k * np.cos(t)", "PARAMETERS": '{"k": stats.norm()}'},
            lambda t, x, k: x + k * np.sin(t),
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:__array_wrap__")
def test_ways_to_write_a_field(tmp_path, changes, truth):
    try_family(file := written(tmp_path, **changes))
    parameters, initial, exact = problems(file)
    assert exact[:, 0] == pytest.approx(truth(np.linspace(0, 1, 16), initial[0, :, None], parameters.T), abs=1e-9)
    assert np.median(evaluate("least_squares", load_family(file), "held_out", 4, 3)["mse"][:, -1]) < 1e-10


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"T_END": None}, "must define T_END"),
        ({"noise": "0.1"}, "must define NOISE, spelt so"),
        ({"T_END": "0"}, "T_END must be a number above 0"),
        ({"POINTS": "3"}, "POINTS must be a whole number from 4"),
        ({"NOISE": "-1"}, "NOISE must be"),
        ({"PARAMETERS": '{"k": (2, 1)}'}, r"k in PARAMETERS must be \(low, high\)"),
        ({"PARAMETERS": '{"k": stats.norm}'}, "k in PARAMETERS must be"),
        ({"INITIAL": "(0, 1)"}, "INITIAL must be a dict"),
        ({"field": "lambda t, y, c: -c * y"}, "unexpected keyword argument 'k'"),
        ({"field": "lambda t, y, k: -k * math.sin(y)"}, "own.py, line 8: .*many problems at once"),
        ({"field": "lambda t, y, k: None"}, "one slope for each of x"),
        ({"field": "lambda t, y, k: -k * y[0]", "INITIAL": TWO}, "one slope for each of x, v"),
        ({"field": "lambda t, y, k: torch.stack([y[1], -y[0]], -1)", "INITIAL": TWO}, "one slope for each of x, v"),
        ({"field": "lambda t, y, k: (y[..., 1], -y[..., 0])", "INITIAL": TWO}, "entry by entry"),
        ({"field": "lambda t, y, k: -k * y.sum()"}, "entry by entry"),
        ({"field": "lambda t, y, k: y.mul_(-1)"}, "changes y in place"),
        ({"field": "lambda t, y, k: k * y**2", "PARAMETERS": '{"k": 2}', "INITIAL": '{"x": 1}'}, "blows up"),
        ({"field": "lambda t, y, k: torch.sqrt(-y)"}, "is not a number"),
    ],
)
def test_a_mistake_is_named(tmp_path, changes, said):
    with pytest.raises(InputError, match=said):
        try_family(written(tmp_path, **changes))
