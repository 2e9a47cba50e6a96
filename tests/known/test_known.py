"""Claims aimed at the weak spots of each rule get their known answers, whatever the seed."""

from pathlib import Path

import pytest

import lqrcheck as lq

CLAIMS = {
    claim.id: claim
    for file in ("verdicts.py", "more_verdicts.py")
    for claim in lq.select([Path(__file__).with_name(file)])
}
#: The verdicts that each prefix of a claim's name allows.
ALLOWED = {
    "false_": {"refuted"},
    "true_": {"supported", "proved"},
    "never_pass_": {"refuted", "inconclusive"},
    "never_refute_": {"supported", "proved", "inconclusive"},
}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))])
@pytest.mark.parametrize("name", CLAIMS)
def test_known_answer(name, seed):
    [allowed] = [verdicts for prefix, verdicts in ALLOWED.items() if name.startswith(prefix)]
    [result] = lq.check(CLAIMS[name], seed=seed, fresh=True)
    assert result.verdict in allowed, result.message
    if result.reason == "error":  # a finding comes with its instance or its cause, and is no crash
        assert any(cause in result.message for cause in ("no value", "symmetric", "complex")), result.message
    if result.verdict == "supported" and result.kind in ("rate", "limit", "whp"):
        assert result.misses > 0
        assert "would have missed" in result.message
