"""DQME messages as files, and subjects that take them."""

OUTSIDE = """
quality:
  ledger:
    rules: {booked: {english: It is in the books}, dated: {english: It has a date}}
    dimensions:
      accuracy:
        metric: booked.passed / booked.total
        assess: {normal: [0.9, 1], critical: [0, 0.9]}
        actions: [{type: alert}]
      lineage: {assess: {normal: [1, 1], critical: [0, 1]}}
"""
AUDITED = """\
      audit: {metric: audited.passed / audited.total, assess: {normal: [1, 1], critical: [0, 1]}}
"""


def message(site, kind, body, day=1, action="create"):
    header = f'actionType="{action}" initiator="test" txDateTime="2024-01-{day:02}T00:00:00Z"'
    text = f'<{kind}Message xmlns="http://www.mitre.org/dqme" {header}>\n{body}\n</{kind}Message>'
    return site.write(f"in/{len(list(site.root.glob('in/*')))}.xml", text)


def evaluation(site, failed, day=1, action="create", rule="booked", subject="ledger"):
    counts = (
        ""
        if failed is None
        else f'<BusinessRuleEvaluation name="{rule}" recordCount="100" violations="{failed}"/>'
    )
    body = f'<BusinessRuleEvaluationSet subject="{subject}">{counts}</BusinessRuleEvaluationSet>'
    return message(site, "BusinessRuleEvaluationSet", body, day, action)


def measurement(site, dimension, value, day=1):
    body = (
        f'<DataQualitySubjectMeasurement dataQualitySubjectName="ledger">'
        f'<DimensionMeasurement name="{dimension}" value="{value}"/></DataQualitySubjectMeasurement>'
    )
    return message(site, "DataQualitySubjectMeasurement", body, day)


def definition(site, sql="id &gt;= 10", day=1, action="create", name="sent", low="0.95"):
    body = f"""<DataQualitySubjectDefinition name="{name}">
      <DataItem name="Sales"><DataElementRef table="sales" column="id"/></DataItem>
      <BusinessRule name="fine" lang="sql">{sql}</BusinessRule>
      <DataQualityDimension name="accuracy">
        <DataQualityMetric lang="dqmdl">fine.passed / fine.total</DataQualityMetric>
        <AssessmentRule value="normal" low="{low}" high="1"/>
        <AssessmentRule value="critical" low="0" high="{low}"/>
      </DataQualityDimension></DataQualitySubjectDefinition>"""
    return message(site, "DataQualitySubjectDefinition", body, day, action)


def values(site, subject=None):
    return [row.value for row in site.project.dq.report(subject)]


def by_scope(site, cells, day=1, action="create", scope="region"):
    """Each cell has 100 records, and lists one of its violations."""
    counts = "".join(
        f'<BusinessRuleEvaluation name="booked" recordCount="100" violations="{failed}">'
        f'<Scope name="{scope}" value="{value}"/>'
        + f'<Violation recordId="{value}{failed}"/>' * bool(failed)
        + "</BusinessRuleEvaluation>"
        for value, failed in cells.items()
    )
    records = "".join(
        f'<Record recordId="{value}{failed}"><Element name="day" value="{day}"/></Record>'
        for value, failed in cells.items()
        if failed
    )
    body = f'<BusinessRuleEvaluationSet subject="ledger">{counts}{records}</BusinessRuleEvaluationSet>'
    return message(site, "BusinessRuleEvaluationSet", body, day, action)


def changed(path, old, new):
    path.write_text(path.read_text().replace(old, new))
    return path


def note(site, *files, **options):
    return site.project.dq.import_files(*files, **options).messages[-1].note or ""
