import math
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from overflight.reports.charts import Axis, Chart, write_chart
from overflight.reports.training import StageCurves, write_training_report


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 4)), min_size=1, max_size=5))
def test_an_axis_encloses_its_values_in_a_few_ticks(values):
    axis = Axis.around(values)
    assert 2 <= len(axis.ticks) <= 8
    assert all(-1e-4 <= axis.share(value) <= 1 + 1e-4 for value in values)


def test_a_chart_draws_its_finite_points_and_keeps_names_as_text(tmp_path):
    lines = {
        "<a>": [(0, 0), (5, math.nan), (10, 100)],
        "b & c": [(step / 100, 50) for step in range(1000)],
        "none": [],
    }

    write_chart(tmp_path / "chart.svg", Chart("Loss", "Step", lines))

    svg = ElementTree.parse(tmp_path / "chart.svg")
    short, long = (line.get("points").split() for line in svg.findall("{*}polyline"))
    assert short[:2] == ["52.0,254.0", "462.0,34.0"]
    assert len(long) < 400
    assert [text.text for text in svg.findall("{*}g/{*}text")] == ["<a>", "b & c"]


def test_a_training_report_shows_each_stage_and_what_int8_cost(tmp_path):
    stages = [StageCurves("First", [(1, 2.0), (2, 1.0)], [(2, 0.9)]), StageCurves("Second", [(1, 3.0)])]

    write_training_report(
        tmp_path / "report.html",
        title="A run",
        facts={},
        stages=stages,
        scores=None,
        float_score=0.952,
        int8_score=0.949,
    )

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("<polyline") == 3 and "First: AP50 on val" in page
    assert all(f">{cell}<" in page for cell in ("95.2", "94.9", "0.3"))
