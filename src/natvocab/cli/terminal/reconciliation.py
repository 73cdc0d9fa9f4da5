"""What `connect` and `sync` say of a reconciliation."""

from collections import Counter
from typing import Any

from natvocab.cli.terminal.text import first_of, say


def print_reconciliation(name: str, report: Any, *, check: bool = False) -> bool:
    """Says whether both sides now agree."""
    differences, problems = report["differences"], report["problems"]
    kinds = Counter(one["kind"] for one in differences)
    found = ", ".join(f"{kinds[kind]:,} {kind}" for kind in ("new", "changed", "deleted"))
    total = f"{report['submissions']:,} submission{'s' * (report['submissions'] != 1)}"
    say(f"{name}: {total}, {found if differences else 'no difference'}")
    if check:
        say(*(f"  {one['kind']:<8}{one['key']}  {one['image']}" for one in differences))
    say(*(f"  left out {reason}: {count:,}" for reason, count in sorted(report["left_out"].items())))
    say(*first_of([f"  not stored: {problem}" for problem in problems]))
    return not problems and not (check and differences)
