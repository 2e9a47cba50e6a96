"""Claims aimed at the weak spots of each rule get their known answers, whatever the seed."""

from pathlib import Path

import pytest

import lqrcheck as lq

#: Each file of claims, and the seeds on which it is run. The quick tests take seed 0 of the first.
FILES = {"verdicts.py": 10, "more_verdicts.py": 2, "asymptotic_verdicts.py": 2}
RUNS = [
    pytest.param(
        claim, seed, id=f"{claim.id}-{seed}", marks=[pytest.mark.slow] * (seed > 0 or file != "verdicts.py")
    )
    for file, seeds in FILES.items()
    for claim in lq.select([Path(__file__).with_name(file)])
    for seed in range(seeds)
]
#: The verdicts that each prefix of a claim's name allows.
ALLOWED = {
    "false_": {"refuted"},
    "true_": {"supported", "proved"},
    "never_pass_": {"refuted", "inconclusive"},
    "never_refute_": {"supported", "proved", "inconclusive"},
}


@pytest.mark.parametrize(("claim", "seed"), RUNS)
def test_known_answer(claim, seed):
    [allowed] = [verdicts for prefix, verdicts in ALLOWED.items() if claim.id.startswith(prefix)]
    [result] = lq.check(claim, seed=seed, fresh=True)
    assert result.verdict in allowed, result.message
    if result.reason == "error":  # a finding comes with its instance or its cause, and is no crash
        assert any(cause in result.message for cause in ("no value", "not stable", "symmetric", "complex")), (
            result.message
        )
        assert result.kind in ("claim", "symbolic") or "The instance is {" in result.message
    if result.verdict == "supported" and result.kind in ("rate", "limit", "whp"):
        assert result.misses > 0
        assert "would have missed" in result.message
