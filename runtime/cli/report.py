from pathlib import Path
from typing import Annotated

import typer

from runtime.cli import options
from runtime.errors import require_extra


def report(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Runs, or folders of them.", parser=options.at_home),
    ],
    out: Annotated[
        Path | None, options.path("Default: RUN/report; for several, report.", "DIR")
    ] = None,
) -> None:
    """Write a page of figures about one run or several."""
    require_extra("report", "report", "matplotlib", "jinja2")
    from runtime.analysis.report.page import write_report
    from runtime.analysis.report.record import find_runs
    from runtime.storage import files, outputs

    default = outputs.default_place(runs[0], files.REPORT) if len(runs) == 1 else Path(files.REPORT)
    print(f"Report: {write_report(find_runs(runs), out or default)}")
