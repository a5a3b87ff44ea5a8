"""The tutorial, followed from top to bottom."""

import re
import shlex

from tests.site import REPOSITORY

BLOCK = re.compile(r"(?:`(?P<file>[^`\s]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```", re.M | re.S)


def test_the_tutorial_prints_what_it_says(folder, monkeypatch):
    monkeypatch.chdir(folder.root)
    printed = ""
    for block in BLOCK.finditer((REPOSITORY / "docs" / "tutorial.md").read_text(encoding="utf-8")):
        if block["language"] == "sh":
            outputs = [folder.cli(*shlex.split(line)[1:]) for line in block["text"].splitlines()]
            assert [output.err for output in outputs if output.code] == []
            printed = "".join(output.out for output in outputs)
        elif block["language"] == "text":
            assert block["text"].strip()
            assert block["text"] in printed
        else:
            folder.write(block["file"], block["text"])
    first = 80_000 + 120 - 100 + 80 - 105
    assert folder.rows("total") == [("2025-Q1", first), ("2025-Q2", first + 125 - 105 + 85 - 90)]
    assert (folder.root / "total.xlsx").is_file()
