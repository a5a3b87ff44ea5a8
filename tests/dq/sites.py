"""A small survey with one subject, whose deliveries have as many bad rows as a test asks for."""

SURVEY = """
periods: {frequency: month, from: 2024-01, to: 2024-03}
datasets:
  codes: {periods: none, file: codes.csv}
  sales: {file: "sales_{period}.csv", columns: {id: integer, shop: text, code: text}, key: [id]}
  total: {}
processes:
  add_up: {reads: sales, writes: total, sql: SELECT count(*) AS n FROM sales}
quality:
  Sales records:
    reads: [sales, codes]
    scopes: [shop]
    rules:
      code known: code IN (SELECT code FROM codes)
    dimensions:
      accuracy:
        metric: 1 - code_known.failed / code_known.total
        assess: {normal: [0.97, 1], warning: [0.93, 0.96], critical: [0, 0.92]}
        actions: ACTIONS
"""
AUDITED = """
  visits:
    reads: [sales]
    categories: [Field work]
    rules:
      signed: {english: The paper form is signed.}
    dimensions:
      paperwork: {metric: signed.passed / signed.total, assess: {normal: [0.9, 1], critical: [0, 0.9]}}
      courtesy: {assess: {normal: [0.8, 1], critical: [0, 0.8]}}
"""
MONTHS = ["2024-01", "2024-02", "2024-03"]
MAIL = "{end: critical, type: email, params: {email_address: steward@example.org}}"


def deliver(site, period, bad=0, rows=100):
    lines = (f"{n},{'north' if n < 50 else 'south'},{'X' if n < bad else 'A'}\n" for n in range(rows))
    site.write(f"sales_{period}.csv", "id,shop,code\n" + "".join(lines))


def survey(site, bad=(0, 0, 0), actions=(), more="", **settings):
    site.write("codes.csv", "code\nA\n")
    for period, count in zip(MONTHS, bad, strict=False):
        deliver(site, period, count)
    return site.model(SURVEY.replace("ACTIONS", f"[{', '.join(actions)}]") + more, **settings)


def states(site, status="quality"):
    return [row.as_dict()[status] for row in site.project.status("sales")]


def fired(site):
    return [(action.period, action.start, action.end) for action in site.project.dq.actions()]
