"""`lqrcheck list`, `show` and `errata`."""

from . import options


def list_claims(targets: options.Targets = None) -> None:
    """List claims, with the verdict that each is expected to get."""
    from ..harness.catalogue import select

    claims = select(targets or ())
    width = max(len(claim.id) for claim in claims)
    for claim in claims:
        print(f"{claim.id:{width}}  {claim.kind:8}  {claim.expected:9}  {claim.title}")


def show(target: options.Target) -> None:
    """Show a statement: its hypotheses, source, any erratum, and what its proof rests on."""
    from ..harness.catalogue import catalogue, select
    from ..report.statements import describe

    claims = select([target])
    file = target.partition("::")[0]
    table = catalogue() | {claim.id: claim for claim in select([file])}
    # A statement that has a claim of its own is shown in full, and its companions by name.
    shown = [claim for claim in claims if claim.id == target] or claims
    print(*("\n".join(describe(claim, table)) for claim in shown), sep="\n\n")
    if others := [claim for claim in claims if claim not in shown]:
        print("See also:", *(f"  {claim.id}: {claim.title}" for claim in others), sep="\n")


def errata() -> None:
    """Print the catalogue's errata as Markdown."""
    from ..harness.catalogue import catalogue
    from ..report import statements

    print(statements.errata(catalogue().values()), end="")
