"""What people type beside a decision may quote a record, so a user who may only view gets none of it."""

from tests.console.test_rights import crawl

MODEL = """
periods: {frequency: year, from: 2020, to: 2021}
datasets:
  pay: {file: "pay_{period}.csv", columns: {person: text, wage: integer}, key: person}
  total: {}
processes:
  add_up: {reads: pay, writes: total, sql: SELECT sum(wage)::INT AS n FROM pay}
  accept: {kind: virtual, sets: {total: {acceptance: accepted}}}
"""
SKIP, CORRECTION, WITHDRAWAL, APPROVAL = TYPED = (
    "FirmClosed",
    "WageMistyped",
    "WageWasRight",
    "AskedTheFirm",
)
PAGES = ("/report", "/control", "/board", "/journal", "/datasets/pay", "/datasets/total")
PAGES += ("/processes/load_pay", "/processes/add_up", "/processes/accept")
ADDRESSES = [
    *(f"{page}?period={year}" for page in PAGES for year in (2020, 2021)),
    *("/api/status", "/api/versions?dataset=pay", "/api/versions?dataset=total", "/api/releases"),
    *(
        "/api/why?dataset=pay",
        "/api/why?dataset=total",
        "/api/impact?dataset=pay",
        "/api/events/why?period=2021",
    ),
    *("/api/corrections", "/api/history", "/api/log?process=load_pay", "/api/metrics"),
]


def test_a_viewer_reads_no_reason_or_comment_and_an_analyst_reads_them_all(folder, console):
    folder.write("pay_2020.csv", "person,wage\na,1\nb,2\n")
    project = folder.model(MODEL)
    project.update()
    project.skip("pay", "2021", reason=SKIP)
    for person in "ab":
        project.correct("pay", "2020", key={"person": person}, values={"wage": "5"}, reason=CORRECTION)
    project.withdraw(1, reason=WITHDRAWAL)
    project.update()
    project.run("accept", "2020", comment=APPROVAL)
    server = console(folder)
    analyst, viewer = server.client("analyst"), server.client("viewer")

    # The analyst asks first, so that a kept answer would reach the viewer.
    whole = {address: analyst.get(address).text for address in ADDRESSES}
    assert [text for text in TYPED if text not in whole["/journal?period=2020"] + whole["/api/status"]] == []
    seen = crawl(viewer) | {address: viewer.get(address) for address in ADDRESSES}
    assert {answer.status_code for answer in seen.values()} <= {200, 403}
    assert [(address, text) for address in seen for text in TYPED if text in seen[address].text] == []
    assert "it was skipped" in seen["/datasets/pay?period=2021"].text
    assert SKIP in analyst.get("/datasets/pay?period=2021").text
