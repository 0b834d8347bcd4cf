"""Schemathesis calls the API with what its own description allows, and with what it does not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import positive_data_acceptance

from tests.web.serving import png

OPERATIONS = [
    ("/api/detect", "POST"),
    ("/api/classify", "POST"),
    ("/api/jobs", "POST"),
    ("/api/jobs/{job_id}", "GET"),
    ("/api/jobs/{job_id}/cancel", "POST"),
    ("/api/jobs/{job_id}/result", "GET"),
    ("/api/models", "GET"),
    ("/api/health", "GET"),
]


@pytest.fixture(scope="module")
def description(client):
    return schemathesis.openapi.from_url(f"{client.base_url}/openapi.json")


def test_every_operation_is_tried(description):
    paths = description.raw_schema["paths"]
    assert {(path, method.upper()) for path in paths for method in paths[path]} == set(OPERATIONS)


@pytest.mark.parametrize(("path", "method"), OPERATIONS)
def test_answers_keep_to_the_description(description, path, method):
    operation = description[path][method]

    @settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]))
    def call(case):
        # The description allows any bytes as the file, and most bytes are no picture.
        case.call_and_validate(excluded_checks=[positive_data_acceptance])

    call()


@pytest.mark.parametrize("path", ["/api/detect", "/api/classify", "/api/jobs"])
def test_a_real_pictures_answer_keeps_to_it_too(description, client, path):
    request = client.build_request("POST", path, files={"file": png()})
    request.read()
    answer = client.send(request).raise_for_status()
    assert description[path]["POST"].is_valid_response(answer)
