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


def test_mistakes_and_rival_edits_save_nothing_and_keep_the_draft(shop):
    page = wizard(shop, name="sales_RECORDS").press("3 Dimensions")
    for field, text, words in (("normal", "high", "like 0.97 to 1"), ("metric", "1 - nope.failed", "nope")):
        wrong = page.press("Next: Review", {f"draft.dimensions.0.{field}": text})
        assert (words in wrong.text(), wrong.tree.xpath("//*[@value='save']")) == (True, [])
        assert wrong.press("Back").field(f"draft.dimensions.0.{field}").strip() == text
    review = page.press("Next: Review", {"draft.dimensions.0.normal": "0.99 to 1"})
    shop.site.edit("[0.93, 0.96]", "[0.94, 0.96]")
    before = model_text(shop)
    assert (review.press("Save").status, model_text(shop)) == (409, before)
    for state in ("", '{"draft": {"written": 5}}', '{"draft": {"rules": [{"written": []}]}}'):
        assert (
            page.client.post("/quality/wizard", data={"state": state, "do": "go.review"}).status_code == 400
        )
    sent = {"state": page.field("state"), "do": "remove.rules.7"}
    assert Page(page.client, page.client.post("/quality/wizard", data=sent)).status == 400


def test_a_rule_that_cannot_run_is_told_before_saving_and_a_subject_can_be_removed(shop):
    page = wizard(shop, name="Sales records")
    review = page.press("2 Rules").press("4 Review", {"draft.rules.0.text": "kode = 1"})
    assert "While a rule cannot run" in review.text()
    page.press("Remove the subject…").press("Remove the subject")
    assert [subject.subject for subject in shop.site.project.dq.subjects()] == ["visits"]
