"""A researcher's own files: ordinary ones work, and wrong ones are refused by name."""

import json
import pickle

import control
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import lqrcheck as lq
from lqrcheck.runtime.runner import on_system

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
    "mat struct beside costs": as_mat({"plant": without("S"), "Q": CLEAN["S"]}),
    "ragged extra key": as_json(CLEAN | {"ts": [[0], [0, 1]]}),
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
    "Q is 1 × 1": as_json(without("S") | {"Q": 1}),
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
        lq.evaluate(tmp_path / "lemma.py", lq.load_system(control.ss(*plant), S=CLEAN["S"], R=1))


def test_check_holds_the_given_matrices_and_searches_the_rest(cli, tmp_path):
    (tmp_path / "lemma.py").write_text(CLAIM)
    file = as_json({"A": CLEAN["A"], "B": CLEAN["B"]})(tmp_path)
    run = cli("check", "lemma.py", "--system", file, "--budget", "quick", "--jobs", 1, "--json", "out.json")
    [result] = run.results
    assert (run.status, result["verdict"], result["witness"]["A"]) == (1, "refuted", CLEAN["A"])
    assert result["witness"]["sigma_w"] > 1


def test_matlab_classes_and_one_by_one_numbers_reach_catalogue_claims(cli, tmp_path):
    plant = {"A": np.uint8([[1, 1], [0, 1]]), "B": np.int8([[0], [1]]), "Q": np.eye(2, dtype=bool), "R": 1}
    file = as_mat({"plant": plant | {"size": 300.0, "zeta": 0.9}})(tmp_path)
    run = cli("eval", "thm-6.2.1", "--system", file, "--trials", 4, "--jobs", 1, "--json", "out.json")
    clean = lq.evaluate("thm-6.2.1", {"A": CLEAN["A"], "B": [0, 1], "S": np.eye(2), "R": 1}, trials=2)
    [result] = run.results
    assert (result["size"], result["instance"]["zeta"]) == (300, 0.9)
    assert result["bound"] == pytest.approx(clean.bound)


def test_a_number_in_an_npz_file_is_a_number(tmp_path):
    file = as_npz(CLEAN | {"size": 300})(tmp_path)
    assert lq.evaluate("thm-6.2.1", tmp_path / file, trials=2).size == 300


def large(n):
    A, B = np.eye(n) / 2, np.eye(n, 1)
    return {"A": A, "B": B, "S": np.eye(n), "R": 1, "A_hat": A, "B_hat": B}


@pytest.mark.parametrize(
    ("target", "system", "cause"),
    [
        ("thm-5.2.8", large(100), "^robust synthesis takes n . d ≤ 24"),
        ("thm-6.2.1", large(129), "^A limit covariance takes up to 128 states"),
        ("thm-6.2.2", large(100), "^LSTD takes up to 50 states"),
        ("thm-6.2.2/exact", large(100), "^LSTD takes up to 50 states"),
        ("thm-5.1.1", CLEAN, "^A_hat, B_hat are missing"),
        ("thm-6.2.1", CLEAN | {"B": [[0, 1]]}, "^B is 1 × 2"),
        ("thm-6.2.3", CLEAN, "give n, T, rho"),
        ("thm-6.2.1", without("K") | {"S": np.diag([0, 1])}, "'S is positive definite' fails"),
        ("thm-6.2.5/step-growth", CLEAN | {"T": 3}, "^A cannot be given"),
    ],
)
def test_eval_names_what_it_cannot_take(target, system, cause):
    with pytest.raises(lq.LqrcheckError, match=cause):
        lq.evaluate(target, system, trials=2)


def test_a_failed_hypothesis_is_named_when_the_sides_have_no_value():
    result = lq.evaluate("thm-6.2.4/exact", {"A": np.zeros((2, 2)), "B": [[1, 1], [0, 0]], "T": 3}, trials=2)
    assert not result.assumptions["B has full column rank"]
    assert result.message == "The sides have no value here."


def test_a_scalar_identity_says_nothing_about_a_larger_plant():
    assert not lq.evaluate("thm-6.1.1/scalar-agrees", "7.2.1").violated


def test_every_stored_witness_replays_from_json():
    replays = [(claim, witness) for claim in lq.select(()) for witness in claim.witnesses]
    assert replays
    for claim, witness in replays:
        result = lq.evaluate(claim, json.loads(json.dumps(witness, default=np.ndarray.tolist)), trials=2)
        assert all(result.assumptions.values()), claim.id
        assert result.violated or claim.kind != "claim" or not claim.erratum, claim.id


def test_a_rate_drops_the_directions_that_move_the_plant():
    pair = {"A": [[0, 1], [0, 0]], "B": [1, 0]}
    [result] = lq.check("thm-6.2.5/value", system=pair, budget="quick")
    assert (result.verdict, [curve["name"] for curve in result.curves]) == ("supported", ["T"])
    assert result.worst["derived"]["B_scaled"] == [[1], [0]]
    assert (result.worst["copies"], result.worst["idle"]) == (1, 0)
    [trajectory] = on_system(lq.select(["prop-3.2.1"])[:1], pair)
    assert set(trajectory.rule.along) == {"c_0", "k", "sigma_u"}
    with pytest.raises(lq.LqrcheckError, match="Every direction"):
        lq.check("thm-6.2.4/corrected", system=pair)


def test_costs_are_drawn_to_fit_a_given_plant():
    [result] = lq.check("prop-5.1.4", system={"A": CLEAN["A"], "B": CLEAN["B"]}, budget="quick")
    assert result.verdict == "supported"


def test_claims_that_cannot_take_the_system_are_skipped_but_a_faulty_file_is_not(caplog):
    unfit = ["lem-6.1.10", "thm-6.2.4/corrected", "thm-6.2.4/scaling", "thm-6.2.5/step-growth"]
    plant = lq.load_system("7.2.1", sigma_w=2)
    assert [claim.id for claim in on_system(lq.select([*unfit, "lem-4.0.5"]), plant)] == ["lem-4.0.5"]
    assert all(f"Skipped {id}:" in caplog.text for id in unfit)
    with pytest.raises(lq.LqrcheckError, match="S is not symmetric"):
        on_system(lq.select(["prop-3.1.1", "lem-4.0.5"]), CLEAN | {"S": [[2, 1], [0, 2]]})
