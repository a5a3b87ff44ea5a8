import json
import zipfile

import sqlalchemy as sa
from blake3 import blake3

from mspp_dagster.storage import schema
from tests.storage.test_stored_format import restored


def stored_office(site):
    restored(site, "format_0005").status()
    if site.database:
        use_database(site, site.database)
        site.project.move()
    return site


def use_database(site, url):
    with (site.root / "mspp.yaml").open("a") as model:
        model.write(f"settings: {{repository: '{url}'}}\n")


def revise(site, turnover):
    site.write("2021.csv", f"firm,sector,turnover\nA,trade,{turnover}\n")
    assert site.project.update().failed == []


def tables(site):
    """Every row, but for the counters and the journal's entries about upkeep."""
    with site.project.session().repository.reading() as connection:
        return {
            name: sorted(
                (
                    tuple(row)
                    for row in connection.execute(sa.select(table))
                    if not {"restored", "moved"} & {*row}
                ),
                key=str,
            )
            for name, table in schema.metadata.tables.items()
            if table is not schema.state
        }


def execute(site, statement):
    with site.project.session().repository.writing() as connection:
        connection.exec_driver_sql(statement)


def spoil(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.chmod(0o644)
    path.write_bytes(content)


def forge(path, members):
    """Change or add members of a backup, with checksums to match."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()} | members
    manifest = json.loads(members.pop("mspp-backup.json"))
    manifest["checksums"] = {name: blake3(content).hexdigest() for name, content in members.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**members, "mspp-backup.json": json.dumps(manifest)}.items():
            archive.writestr(name, content)
