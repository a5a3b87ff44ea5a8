"""Synthetic IT events of purchase orders, the same on every run."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

Event = dict[str, object]

_START = datetime(2015, 9, 1, 8, tzinfo=UTC)
_HOURS_TO_ANSWER = {"vendor_a": 6, "vendor_b": 20, "vendor_c": 55}


def supply_chain_events(orders: int) -> list[Event]:
    """In the order of time. The orders are numbered from 101."""
    events = [event for number in range(orders) for event in _order(number)]
    return sorted(events, key=lambda event: str(event["at"]))


def supply_chain_files() -> dict[str, bytes]:
    return {
        "events/systems.jsonl": "".join(
            f"{json.dumps(event)}\n" for event in supply_chain_events(300)
        ).encode()
    }


def _order(number: int) -> Iterator[Event]:
    chance = random.Random(number)
    moment, order = _START + timedelta(hours=7 * number), str(101 + number)

    def after(hours: float, event: str, **fields: object) -> Event:
        nonlocal moment
        moment += timedelta(seconds=1 + round(3600 * hours * chance.lognormvariate(0, 0.5)))
        known = {} if event == "carrier_scan" else {"po_number": order}
        return {"at": moment.isoformat(), "event": event, **known, **fields}

    vendor, clerk = chance.choice(list(_HOURS_TO_ANSWER)), f"clerk_{chance.randint(1, 4)}"
    amount = chance.randint(5_000, 900_000) / 100
    yield after(1, "page_visited", page="/orders/check", login=clerk, vendor=vendor, amount=amount)
    yield after(0.2, "page_left")
    if chance.random() < 0.96:  # The others are accepted without asking the vendor, against the flow.
        yield after(3, "form_filled", login=clerk)
        yield after(0.1, "form_submitted")
        if chance.random() < 0.02:
            return  # The vendor never answers.
        if chance.random() < 0.15:
            yield after(_HOURS_TO_ANSWER[vendor], "vendor_response", answer="no")
            yield after(0.5, "mail_sent", answer="rejected")
            return
        yield after(_HOURS_TO_ANSWER[vendor], "vendor_response", answer="yes")
    yield after(0.5, "mail_sent", answer="accepted")
    for event in chance.sample(["stock_updated", "supervisor_message"], 2):
        yield after(20, event, **{"login": "supervisor"} if event == "supervisor_message" else {})
    yield after(12, "label_printed", parcel=f"P{order}")
    yield after(70, "carrier_scan", parcel=f"P{order}")
