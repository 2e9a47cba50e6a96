"""A researcher's own files: ordinary ones work, and wrong ones are refused by name."""

import json
import pickle

import control
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import lqrcheck as lq

CLAIM = """
import numpy as np
import lqrcheck as lq
from lqrcheck.linalg import dare, dlyap

@lq.claim(lq.families.lqr())
def cost(A, B, S, R, K, sigma_w):
    lq.assume(lq.le(sigma_w, 10), "quiet")
    return lq.le(sigma_w * np.trace(dare(A, B, S, R)), np.trace(dlyap(A + B @ K, S + K.T @ R @ K)))
"""
CLEAN = {
    "A": [[1.0, 1.0], [0.0, 1.0]],
    "B": [[0.0], [1.0]],
    "S": [[2.0, 1.0], [1.0, 2.0]],
    "R": [[1.0]],
    "K": [[-0.25, -1.0]],
}
MEASURED = np.trace(control.dare(*(np.array(CLEAN[name]) for name in "ABSR"))[0])


@pytest.fixture
def evaluate(cli, tmp_path):
    (tmp_path / "lemma.py").write_text(CLAIM)
    return lambda file, *more: cli("eval", "lemma.py", "--system", file, "--json", "out.json", *more)


def without(name):
    return {key: value for key, value in CLEAN.items() if key != name}


def as_json(values, encoding="utf-8"):
    return lambda folder: (folder / "s.json").write_text(json.dumps(values), encoding) and "s.json"


def as_mat(values):
    return lambda folder: scipy.io.savemat(folder / "s.mat", values, do_compression=True) or "s.mat"


def as_npz(values):
    return lambda folder: np.savez(folder / "s.npz", **values) or "s.npz"


def as_bytes(name, content):
    return lambda folder: (folder / name).write_bytes(content) * "" or name


ORDINARY = {
    "clean": as_json(CLEAN),
    "integers": as_json(CLEAN | {"A": [[1, 1], [0, 1]]}),
    "scalar": as_json(CLEAN | {"R": 1}),
    "flat": as_json(CLEAN | {"B": [0, 1], "K": [-0.25, -1], "R": [1]}),
    "Q": as_json(without("S") | {"Q": CLEAN["S"]}),
    "lower case": as_json({key.lower(): value for key, value in CLEAN.items()} | {"c": [[1, 0]], "d": 0}),
    "extra keys": as_json(CLEAN | {"name": "cart", "D": [[0]], "dt": 0.1, "notes": {"by": None}}),
    "byte-order mark": as_json(CLEAN, "utf-8-sig"),
    "utf-16": as_json(CLEAN, "utf-16"),
    "round-off": as_json(CLEAN | {"S": [[2, 1 + 1e-15], [1, 2]]}),
    "npz": as_npz(CLEAN | {"log": np.array([{"a": 1}], dtype=object)}),
    "mat": as_mat(CLEAN | {"A": scipy.sparse.csc_matrix(CLEAN["A"]), "sigma_w": 1, "title": "cart"}),
    "mat struct": as_mat({"plant": CLEAN}),
}


@pytest.mark.parametrize("write", ORDINARY.values(), ids=ORDINARY)
def test_an_ordinary_file_gives_the_clean_result(evaluate, tmp_path, write):
    run = evaluate(write(tmp_path))
    assert run.status == 0, run.err
    assert run.results[0]["measured"] == pytest.approx(MEASURED)
    assert all(run.results[0]["assumptions"].values())
    assert run.results[0]["margins"]["quiet"]["ratio"] == pytest.approx(0.1)


V73 = b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400)
WRONG = {
    "B is 1 × 2": as_json(CLEAN | {"B": [[0, 1]]}),
    "A is 2 × 3": as_json(CLEAN | {"A": [[1, 1, 0], [0, 1, 0]]}),
    "A has rows of different lengths": as_json(CLEAN | {"A": [[1, 1], [0]]}),
    "A has NaN": as_json(CLEAN | {"A": [[1, np.nan], [0, 1]]}),
    "B has complex": as_npz(CLEAN | {"B": [[1j], [1]]}),
    "B must hold only real numbers": as_json(CLEAN | {"B": [["1+2j"], [1]]}),
    "A must hold only real numbers": as_npz(CLEAN | {"A": np.array([[1, None]], dtype=object)}),
    "S is not symmetric": as_json(CLEAN | {"S": [[2, 1], [0, 2]]}),
    "Q is not positive semidefinite": as_json(without("S") | {"Q": [[1, 2], [2, 1]]}),
    "Both S and Q": as_json(CLEAN | {"Q": CLEAN["S"]}),
    "not stabilisable": as_json(CLEAN | {"B": [[1], [0]]}),
    "continuous-time": as_mat(CLEAN | {"Ts": 0}),
    "K stabilises only with the opposite sign": as_json(CLEAN | {"K": [[0.25, 1]]}),
    "R is missing": as_json(without("R")),
    "A is given twice": as_bytes("s.json", b'{"A": 1, "A": 2}'),
    "save it again": as_bytes("s.mat", V73),
    "Cannot read": as_bytes("s.npz", pickle.dumps(CLEAN)),
    "named values": as_json([1, 2]),
    "the limit": as_bytes("s.json", b" " * (2**25 + 1)),
    "no file": lambda folder: "absent.json",
}


@pytest.mark.parametrize(("cause", "write"), WRONG.items(), ids=WRONG)
def test_a_wrong_file_is_refused_in_one_line(evaluate, tmp_path, cause, write):
    run = evaluate(write(tmp_path))
    assert run.status == 2
    assert cause in run.err
    assert run.err.count("\n") == 1


def test_set_overrides_the_file_and_refuses_a_typo(evaluate, tmp_path):
    file = ORDINARY["Q"](tmp_path)
    run = evaluate(file, "--set", "sigma_w=20", "--set", "S=[[4,2],[2,4]]", "--set", "R=2")
    assert run.results[0]["measured"] == pytest.approx(40 * MEASURED)
    assert (run.status, run.results[0]["assumptions"]["quiet"]) == (0, False)
    assert evaluate(file, "--set", "sigma=2").status == 2


def test_control_objects_and_built_in_systems(tmp_path):
    (tmp_path / "lemma.py").write_text(CLAIM)
    plant = [CLEAN["A"], CLEAN["B"], np.eye(2), 0]
    system = lq.load_system(control.ss(*plant, dt=0.1), S=CLEAN["S"], R=1)
    assert lq.evaluate(tmp_path / "lemma.py", system).measured == pytest.approx(MEASURED)
    assert lq.evaluate(tmp_path / "lemma.py", "7.1.1").measured == pytest.approx(0.137287, rel=1e-5)
    with pytest.raises(lq.LqrcheckError, match="continuous-time"):
        lq.load_system(control.ss(*plant))


def test_check_holds_the_given_matrices_and_searches_the_rest(cli, tmp_path):
    (tmp_path / "lemma.py").write_text(CLAIM)
    file = as_json({"A": CLEAN["A"], "B": CLEAN["B"]})(tmp_path)
    run = cli("check", "lemma.py", "--system", file, "--budget", "quick", "--jobs", 1, "--json", "out.json")
    [result] = run.results
    assert (run.status, result["verdict"], result["witness"]["A"]) == (1, "refuted", CLEAN["A"])
    assert result["witness"]["sigma_w"] > 1
