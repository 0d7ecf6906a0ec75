from pathlib import Path
from typing import Annotated

import typer

from runtime.cli import options
from runtime.errors import require_extra


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs, or folders of them.")],
    out: Annotated[
        Path | None, options.text("Default: RUN/report; for several, report.", "DIR")
    ] = None,
) -> None:
    """Write a page of figures about one run or several."""
    require_extra("report", "report", "matplotlib", "jinja2")
    from runtime.analysis.report.groups import find_runs
    from runtime.analysis.report.page import write_report

    default = runs[0] / "report" if len(runs) == 1 else Path("report")
    print(f"Report: {write_report(find_runs(runs), out or default)}")
