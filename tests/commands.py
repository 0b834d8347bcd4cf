"""Run the `overflight` command in this process, and read what it wrote."""

import csv
import json

from typer.testing import CliRunner

from overflight.cli.app import app


def overflight(*words, status=0):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def boxes(path):
    """A detection CSV's boxes, in whole pixels and sorted."""
    fields = ("x_min", "y_min", "x_max", "y_max")
    return sorted(tuple(round(float(row[field])) for field in fields) for row in rows(path))


def features(path):
    with open(path, encoding="utf-8") as file:  # noqa: PTH123
        return json.load(file)["features"]
