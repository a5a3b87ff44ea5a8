"""Rewrites the snapshots: python -m tests.surfaces"""

import tempfile
from pathlib import Path

from tests.surfaces.surfaces import SNAPSHOTS, describe_all

with tempfile.TemporaryDirectory() as folder:
    for name, text in describe_all(Path(folder).resolve()).items():
        (SNAPSHOTS / f"{name}.txt").write_text(text, encoding="utf-8")
