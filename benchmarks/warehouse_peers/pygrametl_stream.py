"""The demo's supply chain written by hand with pygrametl, into SQLite. It runs in its own environment.

It does less than the warehouse: it trusts that events come once and in order, and reports tasks only.
"""

import json
import sqlite3
import sys
import time
from datetime import datetime
from pathlib import Path

import pygrametl
from pygrametl.tables import AccumulatingSnapshotFactTable, CachedDimension, SlowlyChangingDimension

lines, batch, folder = Path(sys.argv[1]).read_text().splitlines(), int(sys.argv[2]), Path(sys.argv[3])
database = sqlite3.connect(folder / "warehouse.db")
database.executescript("""
    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
    CREATE TABLE orders (id INTEGER PRIMARY KEY, po_number, status, vendor, amount, handler, in_stock,
                         confirmed_by, version, valid_from, valid_to);
    CREATE INDEX orders_by_key ON orders (po_number, version);
    CREATE TABLE shipments (id INTEGER PRIMARY KEY, parcel, po_number, status, version, valid_from, valid_to);
    CREATE INDEX shipments_by_key ON shipments (parcel, version);
    CREATE TABLE tasks (task_key INTEGER PRIMARY KEY, task);
    CREATE TABLE instances (instance_key INTEGER PRIMARY KEY, instance UNIQUE);
    CREATE TABLE executions (instance_key, task_key, started, ended, PRIMARY KEY (instance_key, task_key));
""")
connection = pygrametl.ConnectionWrapper(database)


def history(name, *attributes):
    dates = {"versionatt": "version", "fromatt": "valid_from", "toatt": "valid_to"}
    columns = [*attributes, *dates.values()]
    return SlowlyChangingDimension(
        name, "id", columns, attributes[:1], **dates, fromfinder=lambda _, row, __: row["at"], cachesize=-1
    )


ORDER = ("po_number", "status", "vendor", "amount", "handler", "in_stock", "confirmed_by")
orders, shipments = history("orders", *ORDER), history("shipments", "parcel", "po_number", "status")
tasks = CachedDimension("tasks", "task_key", ["task"])
instances = CachedDimension("instances", "instance_key", ["instance"], size=0)
executions = AccumulatingSnapshotFactTable("executions", ("instance_key", "task_key"), ("started", "ended"))
CHANGES = {
    "page_visited": lambda e: {
        "status": "received",
        "vendor": e["vendor"],
        "amount": e["amount"],
        "handler": e["login"],
    },
    "page_left": lambda e: {"status": "checked"},
    "form_filled": lambda e: {"status": "asking", "handler": e["login"]},
    "form_submitted": lambda e: {"status": "asked"},
    "vendor_response": lambda e: {"status": "available" if e["answer"] == "yes" else "unavailable"},
    "mail_sent": lambda e: {"status": e["answer"]},
    "stock_updated": lambda e: {"in_stock": 1},
    "supervisor_message": lambda e: {"confirmed_by": e["login"]},
    "label_printed": lambda e: {"status": "sent", "po_number": e["po_number"]},
    "carrier_scan": lambda e: {"status": "delivered"},
}
PROGRESS = {
    "received": {"started": "ReceiveAndCheckPO"},
    "checked": {"ended": "ReceiveAndCheckPO"},
    "asking": {"started": "CheckGoodsAvailability"},
    "available": {"ended": "CheckGoodsAvailability", "started": "NotifyAcceptance"},
    "unavailable": {"ended": "CheckGoodsAvailability", "started": "NotifyRejection"},
    "accepted": {"ended": "NotifyAcceptance", "started": "ReplenishStockLevels"},
    "rejected": {"ended": "NotifyRejection"},
    "sent": {"started": "ShipGoods"},
    "delivered": {"ended": "ShipGoods"},
}


def take(event):
    at = datetime.fromisoformat(event["at"]).timestamp()
    entity, key = (shipments, "parcel") if "parcel" in event else (orders, "po_number")
    known = entity.lookup({key: event[key]})
    before = entity.getbykey(known) if known else dict.fromkeys(entity.attributes)
    after = before | {key: event[key], "at": at} | CHANGES[event["event"]](event)
    entity.scdensure(after)
    steps = PROGRESS.get(after["status"], {}) if after["status"] != before["status"] else {}
    if not steps and after.get("in_stock") and after.get("confirmed_by"):
        steps = {"ended": "ReplenishStockLevels"}
    for moment, task in steps.items():
        keys = {
            "instance_key": instances.ensure({"instance": after["po_number"]}),
            "task_key": tasks.ensure({"task": task}),
        }
        executions.ensure({"started": None, "ended": None, **keys, moment: at})


REPORT = """
SELECT task, count(ended), count(*) - count(ended), coalesce(avg(ended - started), 0)
FROM executions JOIN tasks USING (task_key) GROUP BY task
"""
delays = []
for first in range(0, len(lines), batch):
    started = time.perf_counter()
    for line in lines[first : first + batch]:
        take(json.loads(line))
    connection.commit()
    report = database.execute(REPORT).fetchall()
    delays.append(time.perf_counter() - started)
print(
    json.dumps(
        {"delays": delays, "tasks": {task: [*counts, round(mean, 2)] for task, *counts, mean in report}}
    )
)
