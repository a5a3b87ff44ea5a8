from pathlib import Path

from docs.generators import PAGES

for name, generate in PAGES.items():
    (Path(__file__).parents[1] / name).write_text(generate(), encoding="utf-8", newline="\n")
