"""Builds the project of `mspp.yaml`, and runs each command on it."""

import shlex
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import xlsxwriter

from tests.site import REPOSITORY, Site

FILES = {
    "sales_2020.csv": "firm,sector,turnover,day\nA,trade,10,2020-03-01\nB,mining,20,2020-04-01\n",
    "sales_2021.csv": "firm,sector,turnover,day\nA,trade,5000,2021-03-01\nC,mining,30,2021-04-01\n",
    "register.csv": "firm,country,number,since,until\nA,PL,x1,2019-01-01,2030-01-01\nB,DE,x2,2019-01-01,\n",
    "sectors.csv": "member,parent\ntrade,all\nmining,all\n",
    "prices.txt": "Prices\nyear;price\n2020;1,5\n2021;NA\n",
    "late_2020.csv": "n\n1\n",
    "fixed.txt": "a12\nb34\n",
    "rate.txt": "2",
    "visits.csv": "firm,step,at\nA,call,2020-01-01 10:00\nA,visit,2020-01-01 12:00\n"
    "B,visit,2020-01-02 10:00\nB,call,2020-01-02 11:00\nC,call,never\n",
    "copy.sh": 'cp "$MSPP_IN_SECTORS" "$MSPP_OUT_COPIED"\n',
    "steps.py": """
        import glob, os

        def charge(ctx):
            os.environ.get("SURFACES_RATE"), os.path.exists("absent.txt"), glob.glob("sales_*.csv")
            with open("rate.txt") as rate, open("../other/lent.csv"):
                return ctx.read("total").assign(rate=int(rate.read()))
    """,
    "checks.py": "def check(ctx): pass",
    "../other/mspp.yaml": "datasets: {lent: {periods: none, file: lent.csv}}",
    "../other/lent.csv": "n\n1\n",
}
OFFICE = """
    CREATE TABLE staff (year INTEGER, n INTEGER); INSERT INTO staff VALUES (2020, 1), (2021, 2);
    CREATE TABLE steps (id INTEGER, firm TEXT, step TEXT, at TEXT);
    INSERT INTO steps VALUES (1, 'D', 'call', '2020-02-01 10:00');
"""
# In the order in which they run. A procedure needs a database server, so `run call` is refused.
COMMANDS = """
    validate | update --dry-run | start collect | cancel collect | start collect | finish collect | update
    dq waive returns -p 2021 --reason Checked | run call | run accept -p 2020 | update | outbox --all
    correct sales -p 2020 --key firm=A --set turnover=11 --reason Typo | corrections | status
    impact sales -p 2020 | update total --trial | update levy | diff total -p 2020 | diff sales -p 2020
    why total -p 2020 | versions total
    releases | revisions total --from flash | reproduce total -p 2020 | show sales
    history | log add_up --all | withdraw 1 --reason Right | skip late -p 2021 --reason Late | update
    add {root}/sectors.csv --name added --dry-run | why nothing
    dq import {aircraft}/definition.xml {aircraft}/evaluations-1.xml {aircraft}/measurements.xml
    dq subjects | dq suggest sales | dq assess | dq report returns --by sector | dq rules returns
    dq violations returns plausible -p 2021 | dq actions | dq alerts --all | dq ack 1
    dq workbook {root}/rules.xlsx --template
    linkage pairs | linkage compute | linkage report --by sector | linkage report --protected
    linkage sql sales register --tables | linkage explain sales register -p 2020
    events load visits {root}/visits.csv | events poll | events report visits | events rejects visits
    events replay orders | events explain orders | events export visits --output {root}/visits.xes
    events measures visits --by task | events timeline visits A
    events slowest visits | events variants visits | events strays visits | events slas visits
    events sql 'SELECT 1 AS n' | events why -p 2020 | events reset visits --keep-events --yes
    user add ann --no-password | user set ann --role approver | user token ann --label job | user list
    user revoke ann --label job | user remove ann | verify | prune --dry-run --older-than 0s | adopt
    backup {root}/../backup.zip | verify {root}/../backup.zip | restore {root}/../backup.zip --replace
    init {root}/../new | repin total -p 2020
"""


def create(folder):
    site = Site(folder / "project")
    site.write("mspp.yaml", Path(__file__).with_name("mspp.yaml").read_text("utf-8"))
    site.edit("sqlite:///", f"sqlite:///{site.root}/")
    for name, text in FILES.items():
        site.write(name, text)
    with zipfile.ZipFile(site.root / "rows.zip", "w") as archive:
        archive.writestr("rows.xml", "<rows><row><n>1</n></row></rows>")
    with xlsxwriter.Workbook(site.root / "book.xlsx") as book:
        book.add_worksheet("Rows").write_column(0, 0, ["n", 1, 2])
    with closing(sqlite3.connect(site.root / "office.db")) as database:
        database.executescript(OFFICE)
    updated = Site(folder / "other").cli("update")
    assert updated.code == 0, updated.err
    return site


def run_commands(site):
    """Yields each command as it is written above, with its output."""
    places = {"root": site.root, "aircraft": REPOSITORY / "examples" / "aircraft"}
    for command in map(str.strip, COMMANDS.strip().replace("\n", "|").split("|")):
        if command.startswith("repin"):
            site.edit("DE", "FR", "register.csv")
            site.cli("update", "register")
        yield command, site.cli(*(word.format(**places) for word in shlex.split(command)), "--json")
