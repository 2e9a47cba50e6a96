import json
import sys
from types import SimpleNamespace

import pytest

from lqrcheck.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run a command in this process, from an empty folder. `results` is what it wrote to out.json."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        out = tmp_path / "out.json"
        out.unlink(missing_ok=True)
        monkeypatch.setattr(sys, "argv", ["lqrcheck", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        document = json.loads(out.read_text(), parse_constant=pytest.fail) if out.exists() else {}
        return SimpleNamespace(
            status=stop.value.code,
            out=printed.out,
            err=printed.err,
            document=document,
            results=document.get("results"),
        )

    return run
