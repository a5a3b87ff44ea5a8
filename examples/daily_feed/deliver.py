"""Writes synthetic deliveries for the working days of May 2024, except that of the 14th."""

from datetime import date
from pathlib import Path

folder = Path(__file__).with_name("deliveries")
folder.mkdir(exist_ok=True)
for day in (date(2024, 5, number) for number in range(2, 32) if number != 14):
    if day.weekday() < 5:
        (folder / f"{day}.csv").write_text(f"bank,amount\nnorth,{100 + day.day}\nsouth,{2 * day.day}\n")
