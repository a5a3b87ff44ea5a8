import pytest

from tests.console.quality.reading import Page, visit

ELABORATE = """
  # Kept by the steward.
  elaborate:
    description: >
      Two lines
      of text.
    reads: sales
    periods: {from: 2024-02, to: 2024-03}
    items: {till: {elements: [{table: tills, column: id}]}}
    rules:
      once: {unique: id, description: No resends}  # Agreed with the shops.
      coded: |
        code IS NOT NULL
          AND code <> ''
    dimensions:
      validity:
        metric: coded.passed / coded.total
        metric_name: share
        assess: {normal: [[0.9, 1], [2, 3]], critical: [0, 0.9]}
        contexts: {publication: {assess: {normal: [1, 1], warning: [0, 1]}}}
        actions:
          - {end: critical, type: Email, recovery: true, params: {Email Address: a@example.org, subject: Oh}}
"""


def wizard(console, **parameters):
    return visit(console, "engineer", "/quality/wizard", **parameters)


def model_text(console):
    return (console.site.root / "mspp.yaml").read_text()


def test_a_new_subject_is_suggested_tried_reviewed_and_saved(shop):
    before = model_text(shop)
    page = wizard(shop).press("Next: Rules", {"draft.judged": "sales", "draft.name": "checked"})
    rule = {"draft.rules.0.name": "low id", "draft.rules.0.text": "idd < 98", "draft.scopes": ["shop"]}
    page = page.press("Try rule 1", rule)
    assert '"idd" not found' in page.text("rule-1")
    page = page.press("Try rule 1", {"draft.rules.0.text": "id < 98"})
    assert "2 of 100 fail on sales 2024-02 id shop code 98 south A 99 south A" in page.text("rule-1")
    page = page.press("Suggest rules from the data").press("Add the ticked rules", {"offer": ["0"]})
    page = page.press("Next: Dimensions")
    assert "No metric uses low id" in page.text()
    page = page.press("Add a dimension").press("Next: Review", {"draft.dimensions.1.name": "accuracy"})
    assert "accuracy 0.98, warning" in page.text()
    assert model_text(shop) == before
    page = page.press("Save").press("Assess now")
    report = shop.site.project.dq.report("checked", "2024-02")
    assert [(row.dimension, row.value) for row in report] == [("completeness", 1), ("accuracy", 0.98)]
    assert shop.site.project.dq.subject("checked").entry.scopes == ["shop"]


def test_an_edit_changes_only_what_was_changed(shop):
    shop.site.write("mspp.yaml", model_text(shop) + ELABORATE)
    before = model_text(shop)
    page = wizard(shop, name="elaborate").press("Next: Rules").press("Next: Dimensions")
    assert "Nothing differs" in page.press("Next: Review").text()
    edits = {"draft.dimensions.0.critical": "0 to 0.8", "draft.dimensions.0.actions.0.end": "warning"}
    page = page.press("Next: Review", edits)
    shop.site.edit("[0.97, 1]", "[0.98, 1]")
    page.press("Save")
    expected = before.replace("[2, 3]], critical: [0, 0.9]", "[2, 3]], critical: [0, 0.8]")
    expected = expected.replace("critical, type: Email", "warning, type: Email")
    assert model_text(shop) == expected.replace("[0.97, 1]", "[0.98, 1]")


def test_mistakes_keep_the_draft_and_a_rival_edit_is_shown_before_saving(shop):
    page = wizard(shop, name="sales_RECORDS").press("3 Dimensions")
    for field, text, words in (("normal", "high", "like 0.97 to 1"), ("metric", "1 - nope.failed", "nope")):
        wrong = page.press("Next: Review", {f"draft.dimensions.0.{field}": text})
        assert (words in wrong.text(), wrong.tree.xpath("//*[@value='save']")) == (True, [])
        assert wrong.field(f"draft.dimensions.0.{field}").strip() == text
    review = page.press("Next: Review", {"draft.dimensions.0.normal": "0.99 to 1"})
    shop.site.edit("[0.93, 0.96]", "[0.94, 0.96]")
    before = model_text(shop)
    again = review.press("Save")
    assert (again.status, model_text(shop)) == (409, before)
    again.press("Save")
    assert model_text(shop) == before.replace("[0.97, 1]", "[0.99, 1]")
    for state in ("", '{"draft": {"written": 5}}', '{"draft": {"rules": [{"written": []}]}}'):
        assert (
            page.client.post("/quality/wizard", data={"state": state, "do": "go.review"}).status_code == 400
        )
    sent = {"state": page.field("state"), "do": "remove.rules.7"}
    assert Page(page.client, page.client.post("/quality/wizard", data=sent)).status == 400


def test_a_wrong_name_comes_back_on_its_own_step_with_what_was_typed(shop):
    taken = wizard(shop).press("4 Review", {"draft.judged": "sales", "draft.name": "Visits"})
    assert (taken.status, taken.field("draft.name")) == (400, "Visits")
    assert "There is a subject visits already" in taken.text()
    page = wizard(shop, name="Sales records").press("Next: Rules").press("Add a rule")
    for name, words in (("", "Give each rule a name"), ("Code_Known", "twice"), ("n" * 201, "1 to 200")):
        wrong = page.press("Next: Dimensions", {"draft.rules.1.name": name, "draft.rules.1.text": "id > 0"})
        assert (wrong.status, words in wrong.text()) == (400, True)
        assert (wrong.field("draft.rules.1.name"), wrong.field("draft.rules.1.text").strip()) == (
            name,
            "id > 0",
        )
        assert wrong.press("Back").status == 200


def test_a_rule_may_have_any_name(shop):
    page = wizard(shop).press("Next: Rules", {"draft.judged": "sales", "draft.name": "named"})
    for number, name in enumerate(["non-negative", "18-65", 'size (m²) > 0.5, "net"', "a.total"]):
        rule = {f"draft.rules.{number}.name": name, f"draft.rules.{number}.text": "id < 98"}
        page = page.press("Add a rule", rule)
    page = page.press("Next: Dimensions").press("Add a dimension")
    page.press("Next: Review", {"draft.dimensions.0.name": "accuracy"}).press("Save").press("Assess now")
    assert [row.value for row in shop.site.project.dq.report("named", "2024-02")] == [pytest.approx(0.98)]


def test_the_review_says_what_a_subject_stops_and_that_mail_has_no_server(shop):
    def review(rule, more=None):
        page = wizard(shop).press("Next: Rules", {"draft.judged": "sales", "draft.name": "new"})
        page = page.press("Next: Dimensions", {"draft.rules.0.name": "low"} | rule).press("Add a dimension")
        page = page.press("Add an action", {"draft.dimensions.0.name": "accuracy"})
        return page.press("Next: Review", more).text()

    mail = {"draft.dimensions.0.actions.0.type": "email", "draft.dimensions.0.actions.0.to": "a@example.org"}
    text = review({"draft.rules.0.text": "code = 'A'"}, mail)
    assert "stops production: add_up cannot run on sales 2024-02, whose" in text
    assert "mail action for accuracy, but no mail server" in text
    text = review({"draft.rules.0.text": "id >= 0"})
    assert ("stops production" in text, "mail server" in text) == (False, False)
    assert "finds sales critical, add_up will have to wait" in text
    text = review({"draft.rules.0.kind": "english", "draft.rules.0.text": "It is signed."})
    assert "stops production until it is audited" in text


def test_an_audit_value_beyond_all_bands_is_stored_only_once_it_is_confirmed(shop):
    def stored():
        return [row.value for row in shop.site.project.dq.report("visits", "2024-02") if row.value]

    form = visit(shop, "engineer", "/quality/audit", name="visits", period="2024-02")
    asked = form.press("Store the audit", {"value.courtesy": "50"})
    assert (asked.status, asked.field("value.courtesy"), stored()) == (400, "50", [])
    assert "For 50%, write 0.5." in asked.text()
    other = asked.press("Store the audit", {"confirmed.courtesy": "50", "value.courtesy": "60"})
    assert (other.status, stored()) == (400, [])
    other.press("Store the audit", {"confirmed.courtesy": "60"})
    assert stored() == [60]
    form.press("Store the audit", {"value.courtesy": "0.5"})
    assert stored() == [0.5]


def test_a_rule_that_cannot_run_is_told_before_saving_and_a_subject_can_be_removed(shop):
    page = wizard(shop, name="Sales records")
    review = page.press("2 Rules").press("4 Review", {"draft.rules.0.text": "kode = 1"})
    assert "While a rule cannot run" in review.text()
    page.press("Remove the subject…").press("Remove the subject")
    assert [subject.subject for subject in shop.site.project.dq.subjects()] == ["visits"]
