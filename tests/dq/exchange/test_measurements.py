from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mspp_dagster.dq.messages.kinds import Measurement, MeasurementMessage
from mspp_dagster.errors import UsageError
from tests.dq.exchange.files import HEADER, measurements, read, written
from tests.dq.exchange.subjects import TEXTS


@settings(max_examples=60)
@given(value=st.none() | st.fractions(), scope=st.dictionaries(st.just("region"), st.none() | TEXTS))
def test_a_measurement_survives_a_round_trip_exactly(value, scope, tmp_path_factory):
    sent = MeasurementMessage(
        HEADER, "s", "m.xml, line 3", "2024-03", [Measurement("accuracy", value, scope)]
    )
    assert read(written(sent), tmp_path_factory.getbasetemp()) == sent


def test_a_decimal_is_read_exactly_and_needs_no_extension(tmp_path):
    message = read(measurements('<DimensionMeasurement name="ACCURACY" value="0.930"/>'), tmp_path)
    assert message.measurements == [Measurement("accuracy", Fraction(93, 100))]
    assert b'<DimensionMeasurement name="accuracy" value="0.93"/>' in written(message)


@pytest.mark.parametrize(
    ("attributes", "said"),
    [
        ("", "has no value"),
        ('value="NaN"', "not a number"),
        ('value="1e999999999"', "not a number"),
        ('value="1" undefined="true"', "yet has a value"),
        ('value="0.5" exact="2/3"', "to 14 digits"),
        ('value="0.5" exact="1/0"', "Write a fraction"),
        ('value="1"/><DimensionMeasurement name="Accuracy" value="1"', "on line 3 too"),
        ('value="1"/><DimensionMeasurement name="acuracy" value="1"', 'Did you mean "accuracy"'),
    ],
)
def test_a_doubtful_value_is_refused(attributes, said, tmp_path):
    with pytest.raises(UsageError, match=f"^m.xml, line 3: .*{said}"):
        read(measurements(f'<DimensionMeasurement name="accuracy" {attributes}/>'), tmp_path)
