import numpy as np
import pytest
from scipy import stats
from support import ROOT

from icldyn import InputError
from icldyn.config.load import load_config
from icldyn.config.systems import OwnSystem
from icldyn.dynamics.laws import Gaussian, on_grid
from icldyn.dynamics.own_laws import agreement, serialise_own
from icldyn.dynamics.own_systems import UserSystem
from icldyn.dynamics.serialisation import Scale, grid_edges
from icldyn.study.own_systems import inspect_system
from icldyn.study.study import Study

WALK = """
import numpy as np
from scipy import stats
def simulate(rng, states, sigma=1):
    return (sigma * rng.standard_normal(states)).cumsum()
def law(past, sigma=1):
    return stats.norm(past[-1], sigma)
"""


def define(folder, text, **parameters):
    (folder / "system.py").write_text(text)
    return UserSystem(folder / "system.py", parameters)


def inspected(folder):
    return inspect_system("mine", OwnSystem(file=str(folder / "system.py")))


def test_the_examples_law_is_the_closed_form_and_fits_its_trajectories():
    definition = UserSystem(ROOT / "examples/double_well.py", {"sigma": 0.5})
    x = definition.trajectory(3, 200)
    laws, scale = definition.laws(x), Scale.of(x)
    expected = Gaussian(np.r_[1, x[:-1] + 0.1 * (x - x**3)[:-1]], np.r_[0, np.full(199, 0.5 * 0.1**0.5)]).scaled(scale)
    truth = serialise_own(x, laws, scale, 2).law
    assert on_grid(truth, grid_edges(2)) == pytest.approx(on_grid(expected, grid_edges(2)), abs=1e-12)
    assert np.array([truth.mean, truth.sigma]) == pytest.approx(np.array([expected.mean, expected.sigma]))
    assert agreement(x, laws) > 1e-3
    assert agreement(x, UserSystem(definition.file, {"sigma": 2}).laws(x)) < 1e-6


def test_a_discrete_laws_atoms_fall_in_their_values_bins():
    values = np.array([0.0, 7, 1, 2, 3, 4, 5, 6, 7, 0])  # each lies on an edge
    series = serialise_own(values, [stats.randint(0, 8)] * 9, Scale.of(values), 2)
    assert on_grid(series.law, grid_edges(2))[np.arange(10), series.codes] == pytest.approx([1, *[1 / 8] * 9])


def test_hidden_variables_and_a_deterministic_law(tmp_path):
    text = """
import numpy as np
TITLE = "Rotation"
def simulate(rng, states):
    angle = rng.uniform() + np.arange(states)
    return np.column_stack([np.cos(angle), angle])
def law(past):
    return np.cos(past[-1, 1] + 1)
"""
    definition = define(tmp_path, text)
    values = definition.trajectory(0, 30)
    assert (agreement(values[:, 0], definition.laws(values)), agreement(-values[:, 0], definition.laws(values))) == (
        1,
        0,
    )
    found = inspect_system("mine", OwnSystem(file=str(definition.file)))
    assert (found.title, found.deterministic) == ("Rotation", True)


def test_a_helper_beside_the_file_is_part_of_its_code(tmp_path):
    text = "from constants import SIZE\n" + WALK.replace("sigma=1", "sigma=SIZE")
    found = []
    for size in ("1", "1  # metres", "2"):
        (tmp_path / "constants.py").write_text(f"SIZE = {size}")
        found.append((define(tmp_path, text).trajectory(0, 5)[0], inspected(tmp_path).users_code.version))
    assert found[0] == found[1]
    assert (found[2][0], found[2][1] == found[0][1]) == (2 * found[0][0], False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def law", "def laws", r"must define law\(past\)"),
        ("def law(", "def law((", "not valid Python"),
        ("past[-1]", "past[1]", "line 7: IndexError"),
        ("import numpy", "import no_such_module", "line 2: ModuleNotFoundError"),
        ("rng.standard", "np.random.standard", "two trajectories for one seed"),
        ("sigma=1):\n    return (sigma", "sigma=1, a=np.random.rand()):\n    return (a", "two trajectories"),
        ("past[-1], sigma", "past[-1], 1 + np.random.rand()", "two laws for one past"),
        ("(sigma * rng.standard_normal(states)).cumsum()", "rng.integers(3, size=states)", "OBSERVED = 1.*SYMBOLS"),
        ("import numpy as np", "import numpy as np; SYMBOLS = 3", "symbols are 0 to 2"),
        ("import numpy as np", "import numpy as np; OBSERVED = 2", "OBSERVED = 2, but simulate gives 1"),
        ("normal(states)", "normal(3)", "must give 1,?000 numbers"),
        ("sigma * rng", "np.inf * rng", "gave inf at state 0"),
        ("stats.norm(past[-1], sigma)", "(past[-1], sigma)", "a number or a SciPy distribution"),
        ("stats.norm(past[-1], sigma)", "stats.norm(past, sigma)", "not a distribution of one number"),
        ("past[-1], sigma", "past[-1], -sigma", "no valid CDF"),
        ("    return stats", "    raise SystemExit(0)\n    return stats", "line 7: SystemExit"),
        ("stats.norm(past[-1], sigma)", "stats.multivariate_normal([0, 0])", "of one number"),
        ("sigma", "size", "takes the parameter sigma"),
        ("import numpy as np", "import numpy as np; TITLE = '=1+1'", "TITLE"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
def test_a_mistake_is_named_before_any_job(tmp_path, old, new, message):
    (tmp_path / "walk.py").write_text(WALK.replace(old, new))
    own = {"walk": {"file": str(tmp_path / "walk.py"), "parameters": {"sigma": 2}}}
    with pytest.raises(InputError, match=f"own_systems.walk: .*{message}"):
        Study(load_config({"outdir": str(tmp_path / "out"), "dynamics": {"systems": [], "own_systems": own}}))


def test_counts_are_read_as_amounts_once_the_file_says_so(tmp_path):
    counts = WALK.replace("(sigma * rng.standard_normal(states)).cumsum()", "rng.poisson(3, states)")
    define(tmp_path, "OBSERVED = 1" + counts.replace("stats.norm(past[-1], sigma)", "stats.poisson(3)"))
    assert not inspected(tmp_path).deterministic
