"""The exit status 1 means a finding of `audit` or `check`, and never a crash."""

import sys

import pytest
import typer

from bench.cli import main


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ValueError("unexpected"), 2),
        (EOFError(), 2),
        (SystemExit(1), 2),
        (SystemExit("a plug-in gives up"), 2),
        (typer.Exit(1), 1),
        (typer.Exit(0), 0),
    ],
    ids=repr,
)
def test_only_a_finding_ends_with_status_1(error, status, monkeypatch, capsys):
    def fail(*_):
        raise error

    monkeypatch.setattr("bench.prepare.load_split", fail)
    monkeypatch.setattr(sys, "argv", ["bench", "audit", "demo-items"])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer sets its own
    with pytest.raises(SystemExit) as stop:
        main()
    assert stop.value.code == status
    assert ("Traceback" in capsys.readouterr().err) == isinstance(error, ValueError)
