"""Every Python and shell example in the manual runs, in order, from an empty folder.

A Python block that starts with `# NAME.py` is saved under that name instead. A shell line may fail
only if it says `# exits N`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    script = ["import subprocess"]
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if file := re.match(r"# (\w+\.py)\n", code):
            script.append(f"open({file[1]!r}, 'a', encoding='utf-8').write({code!r})")
        elif language == "python":
            script.append(code)
        else:
            for line in code.replace("\\\n", "").splitlines():
                status = int(expected[1]) if (expected := re.search(r"# exits (\d)", line)) else 0
                script.append(f"assert subprocess.call({line!r}, shell=True) == {status}, {line!r}")
    (tmp_path / "page.py").write_text("\n".join(script), "utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    run = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-2000:] + run.stderr[-2000:]
