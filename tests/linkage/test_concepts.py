import subprocess
import sys

import pytest

from tests.linkage.bank import MODEL, bank, overall
from tests.site import names


def test_pairs_follow_from_the_concepts_without_any_data(folder):
    folder.model("""
        concepts:
          lei: identifier
          isin: identifier
          contract: {role: identifier, parts: [lei, serial]}
        linkage: {tables: {credit: [loans, protection]}}
        datasets:
          loans:
            file: l.csv
            columns: {debtor: {concept: lei}, creditor: {concept: lei}, number: {concept: serial}}
          protection: {file: p.csv, columns: {bank: {concept: lei}, loan: {concept: serial}}}
          securities: {file: s.csv, columns: {isin: {concept: isin}, issuer: {concept: lei}}}
          prices: {file: r.csv, columns: {isin: {concept: isin}}}
          weather: {file: w.csv}
    """)
    found = {
        (pair["left"], pair["right"], pair["identifier"]): pair
        for pair in folder.cli("linkage", "pairs", "--json").json
    }
    assert sorted(found) == [
        ("credit", "securities", "lei"),
        ("loans", "protection", "contract"),
        ("loans", "protection", "lei"),
        ("loans", "securities", "lei"),
        ("protection", "securities", "lei"),
        ("securities", "prices", "isin"),
    ]
    assert found["loans", "protection", "contract"]["left_columns"] == ["debtor+number", "creditor+number"]
    assert not (folder.root / ".mspp").exists()
    assert "1 pair can be integrated" in folder.cli("linkage", "pairs", "prices").out


def test_the_parts_of_a_composite_go_together_by_their_party(folder):
    folder.write("a.csv", "dc,dn,cc,cn\nDE,1,PT,2\nD,E1,,2\n")
    folder.write("b.csv", "c,n\nDE,1\nDE,2\n")
    project = folder.model("""
        concepts: {firm: {role: identifier, parts: [country, number]}}
        datasets:
          a:
            file: a.csv
            columns:
              dc: {concept: country, party: debtor}
              dn: {concept: number, party: debtor}
              cc: {concept: country, party: creditor}
              cn: {concept: number, party: creditor}
          b: {file: b.csv, columns: {c: {concept: country}, n: {concept: number}}}
    """)
    project.update()
    rates = project.linkage.report("a", "b")
    assert [(rate.left_column, rate.total, rate.linked) for rate in rates] == [
        ("dc+dn", 2, 1),
        ("cc+cn", 1, 0),
    ]
    folder.edit(", party: debtor", "")
    folder.edit(", party: creditor", "")
    assert "Say which columns belong together" in str(project.validate().errors[0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "text, concept: country",
            "text, concept: contry",
            'concept "contry", which the model does not have. Did',
        ),
        ("lei: identifier", "lei: identifer", 'Did you mean "identifier"?'),
        ("hierarchy: regions", "hierarchy: region", 'hierarchy "region" is not a dataset. Did you mean'),
        ("aggregates: [sum]", "aggregates: [summ]", '"summ" is not an aggregate. Did you mean "sum"?'),
        ("role: measure", "role: stratum", "aggregates is for the role measure"),
        ("type: integer", "type: text", "is text, so amount cannot add it up"),
        ("date, concept: until", "date, concept: since", "both say when a row holds"),
        ("lei: identifier", "lei: {role: identifier, parts: [a, b]}", "cannot hold the composite lei"),
        ("{type: integer, concept: amount}", "{description: Nominal}", "nominal needs a type"),
        (
            "datasets:",
            "linkage: {tables: {all: [loan]}}\ndatasets:",
            'the table "loan" of all is not a dataset',
        ),
        ("datasets:", "linkage: {tables: {loans: [entities]}}\ndatasets:", "loans is a dataset already"),
    ],
)
def test_a_slip_is_named_with_its_line(folder, old, new, message):
    folder.model(MODEL.replace(old, new))
    result = folder.cli("validate")
    assert (result.code, message in result.err, "mspp.yaml:" in result.err) == (2, True, True), result.err


def test_giving_a_column_a_concept_loads_nothing_again(folder):
    folder.write("a.csv", "id,n\n1,2\n")
    folder.write("b.csv", "ID\n1\n")
    project = folder.model("datasets: {a: {file: a.csv, columns: {id: integer}}, b: {file: b.csv}}")
    project.update()
    nothing = folder.cli("linkage", "report", "--json")
    assert (nothing.code, nothing.json, "mspp linkage suggest" in nothing.err) == (0, [], True)
    folder.model("""
        concepts: {id: identifier}
        datasets:
          a: {file: a.csv, columns: {id: {type: integer, concept: id}}}
          b: {file: b.csv, columns: {id: {concept: id}}}
    """)
    assert names(project.update().ran) == ["linkage:a.b", "linkage:b.a"]
    assert overall(project.linkage.report()) == [(1, 1), (1, 1)]


def test_a_whole_whose_tables_differ_in_frequency_is_only_looked_up_in(folder):
    folder.write("firms.csv", "lei\nC\nZ\nQ\n")
    project = bank(
        folder,
        "  firms: {periods: none, file: firms.csv, columns: {lei: {concept: lei}}}\n"
        "linkage: {tables: {credit: [loans, entities]}}",
    )
    project.update()
    assert overall(project.linkage.report("firms", "credit")) == [(3, 2)]
    assert "differ in frequency" in project.linkage.report("credit", "firms").caveats[0]


def test_reports_and_models_without_concepts_import_no_engine(folder):
    def imported(*arguments):
        program = "import sys; from mspp_dagster.cli.main import run; run(sys.argv[1:]); print(*sys.modules)"
        command = [sys.executable, "-c", program, "-C", folder.root, *arguments]
        return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())

    bank(folder).update()
    assert not imported("linkage", "report") & {"numpy", "pyarrow", "polars", "duckdb"}
    folder.model("datasets: {regions: {file: regions.csv}}")
    assert not imported("update") & {"mspp_dagster.linkage", "mspp_dagster.model.linkage.resolution"}
