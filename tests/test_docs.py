"""The code in the README, the docs and the tutorials runs."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from terminal import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("tutorials/*.md")]


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(code, namespace)
            continue
        for command in re.findall(r"^\$ svmqp (.*)", code, re.MULTILINE):
            assert run(*shlex.split(command, comments=True), code=int("# exit code 1" in command)).stdout


@pytest.mark.parametrize("lesson", sorted(ROOT.glob("tutorials/[0-9]*.py")), ids=lambda lesson: lesson.name)
def test_a_tutorial_runs(lesson, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(lesson), run_name="__main__")
    assert capsys.readouterr().out
