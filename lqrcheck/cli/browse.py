"""`lqrcheck list`, `show` and `errata`."""

from . import options


def list_claims(targets: options.Targets = None) -> None:
    """List claims, with the verdict that each is expected to get."""
    from ..runtime.discovery import label, select

    claims = select(targets or (), browsing=True)
    width = max(len(label(claim)) for claim in claims)
    for claim in claims:
        print(f"{label(claim):{width}}  {claim.kind:8}  {claim.expected:9}  {claim.title}")


def show(target: options.Target) -> None:
    """Show a statement: its hypotheses, source, any erratum, and what its proof rests on."""
    from ..report.statements import describe
    from ..runtime.discovery import catalogue, label, matching, named_exactly, select

    file, in_file, name = target.partition("::")
    beside = select([file], browsing=True)
    claims = matching(name, beside) if in_file else beside
    known = list(dict.fromkeys([*beside, *catalogue().values()]))
    # A statement that has a claim of its own is shown in full, and its companions by name.
    shown = named_exactly(target, claims)
    print(*("\n".join(describe(claim, known)) for claim in shown), sep="\n\n")
    if others := [claim for claim in claims if claim not in shown]:
        print("See also:", *(f"  {label(claim)}: {claim.title}" for claim in others), sep="\n")


def errata() -> None:
    """Print the catalogue's errata as Markdown."""
    from ..report.errata import errata as errata_page
    from ..runtime.discovery import catalogue

    print(errata_page(catalogue().values()), end="")
