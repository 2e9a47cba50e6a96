"""`lqrcheck probe`."""

from typer import Exit

from . import options


def probe(
    target: options.Target,
    budget: options.Budget = "default",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    json: options.Json = None,
) -> None:
    """Drop each hypothesis in turn to see whether it is needed, and say how far the constant could shrink."""
    from ..engine.results import write_results
    from ..files import require_writable
    from ..report.kinds import look
    from ..report.text import instance
    from ..studies import probing

    if json:
        require_writable(json)
    probes = probing.probe(target, budget=budget, seed=seed, jobs=jobs)
    if json:
        write_results(json, probes, seed)
    for found in probes:
        print(
            f"{found.id}: {found.verdict}" + (f" ({found.reason}). {found.message}" if found.reason else "")
        )
        if found.verdict == "supported" and not look(found.kind).constant and found.tightness:
            print(
                f"  The bound could shrink to {found.tightness:.4g} of its size before an instance breaks it."
            )
        for hypothesis in found.hypotheses:
            print(
                f"  {hypothesis['name']}: {hypothesis['message']}",
                *instance(hypothesis["witness"] or {}),
                sep="\n",
            )
    raise Exit(int(any(found.verdict != found.expected for found in probes)))
