"""Random subjects."""

from hypothesis import strategies as st

from mspp_dagster.model.quality.entries import SubjectEntry, same_name

AWKWARD = [
    "=1+1",
    "0.10",
    "007",
    "a,b",
    'say "x"',
    "<&>]]>",
    "_x0041_",
    "a\r\nb",
    "\x1a_x001A_",
    "é\t;",
    "1,5",
    "😀",
]
TEXTS = st.sampled_from([*AWKWARD, "", " a ", "a\n", "\x0b"]) | st.text(
    st.characters(exclude_categories=["Cs", "Cn"]), max_size=5
)
NAMES = st.sampled_from(["a", "B c", " d", "=e", "f,g", '"h"', "<é>", "12", "Subject", "i;j", "_x0041_"])
NUMBERS = st.sampled_from(
    ["0", "1", "0.97", "0.70", "-.5", "+2.", "1e-3", "0.1234567890123456789012", "1.050"]
)


def subjects(texts, names):
    def some(required=None, **optional):
        return st.fixed_dictionaries(required or {}, optional=optional)

    def few(values, least=0):
        return st.lists(values, min_size=least, max_size=2)

    def named(values):
        return st.lists(st.tuples(names, values), max_size=2, unique_by=lambda pair: same_name(pair[0])).map(
            dict
        )

    ranges = few(st.tuples(NUMBERS, NUMBERS), 1)
    bands = some({"normal": ranges}, warning=ranges, critical=ranges)
    states = st.sampled_from(["any", "normal", "warning", "critical", "undefined"])
    params = st.dictionaries(names | st.just("subject"), texts, max_size=2)
    actions = few(
        some(
            {"type": names},
            start=states,
            end=states,
            params=params,
            repeat=st.booleans(),
            recovery=st.booleans(),
        )
    )
    shared = {"nulls": st.just("skip"), "description": texts}
    rule = st.one_of(
        some({"sql": texts}, english=texts, unique=few(names), **shared),
        some({"unique": few(names, 1)}, english=texts, **shared),
        some({"english": texts}, lang=st.sampled_from(["SAS", "sql", "English"]), **shared),
    )
    dimension = some(
        {"assess": bands},
        description=texts,
        metric=texts.filter(bool),
        metric_name=texts,
        lang=st.just("R"),
        contexts=named(some({"assess": bands}, actions=actions)),
        actions=actions,
    )
    periods = some(
        frequency=st.just("year"), to=st.sampled_from(["2020", "current-1"]), **{"from": st.just("2014")}
    )
    item = some(
        description=texts,
        elements=few(some({"column": texts}, datasource=texts, database=texts, table=texts)),
    )
    return some(
        {"rules": named(rule), "dimensions": named(dimension)},
        description=texts,
        reads=few(texts),
        sql=texts,
        periods=st.just("none") | periods,
        categories=few(texts),
        scopes=st.lists(names, max_size=2, unique_by=same_name),
        samples=st.sampled_from(["all", "0", "25"]),
        items=named(item),
    ).map(SubjectEntry.model_validate)
