"""The `traitmark-scorer` command. Results go to stdout; progress and errors go to stderr."""

import sys

import typer

from scorer.cli.evaluate import evaluate
from scorer.cli.fetch import fetch
from scorer.cli.fit import fit
from scorer.cli.score import score
from scorer.cli.train import train
from scorer.errors import ScorerError

app = typer.Typer(
    help="Score essays, and train and evaluate the models that do it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (score, fit, train, evaluate, fetch):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="traitmark-scorer")
    except (ScorerError, OSError) as error:
        sys.exit(f"Error: {error}")
