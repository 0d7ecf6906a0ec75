"""The commands, and how their errors reach the user."""

import sys

import typer

from hardware.robot import RobotError
from runtime.cli import (
    approve,
    doctor,
    evaluate,
    export,
    new_plugin,
    plugins,
    report,
    resume,
    sweep,
    train,
    trial,
)
from runtime.errors import UserError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.callback(invoke_without_command=True)(train.train)
app.command()(resume.resume)
app.command("eval")(evaluate.evaluate)
app.command()(approve.approve)
app.command()(report.report)
app.command()(export.export)
app.command()(sweep.sweep)
app.command(hidden=True)(trial.trial)
app.command()(doctor.doctor)
app.command()(plugins.plugins)
app.command()(new_plugin.new_plugin)


def run() -> None:
    try:
        sys.exit(app(standalone_mode=False))
    except typer.TyperException as error:
        message, code = error.format_message(), 2
    except (UserError, RobotError) as error:
        message, code = str(error), 1
    except KeyboardInterrupt, typer.Abort:
        sys.exit(130)
    typer.echo(f"error: {message}", err=True)
    sys.exit(code)
