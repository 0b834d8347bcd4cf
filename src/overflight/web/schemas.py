"""What the API takes and answers, as its OpenAPI description shows it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from overflight.jobs.answers import MEDIA_TYPES, Format
from overflight.jobs.work_queue import Job, State
from overflight.models.card import Task


class Options(BaseModel):
    """Given in the query, or as fields of the form."""

    model_config = ConfigDict(extra="forbid")

    model: str | None = Field(None, description="A name from /api/models.")
    min_score: float | None = Field(None, ge=0, le=1, description="By default the model's own.")
    gsd: float | None = Field(
        None, ge=1e-4, le=1e5, description="Metres a pixel, where the file has no scale."
    )
    bands: str | None = Field(
        None,
        pattern=r"^[1-9][0-9]{0,3}(, ?[1-9][0-9]{0,3}, ?[1-9][0-9]{0,3})?$",
        description="A raster's red, green and blue, such as 3,2,1, or one grey band, counted from 1.",
    )
    format: Format = "json"


class JobOptions(Options):
    task: Task = "detect"


class Detection(BaseModel):
    """The CSV's fields. Pixels are those of the upright picture; the position is the box's centre."""

    model_config = ConfigDict(extra="allow")

    image: str
    label: str
    score: float
    x_min: float
    y_min: float
    x_max: float
    y_max: float
    longitude: float | None
    latitude: float | None


class Detections(BaseModel):
    detections: list[Detection]


class Scene(BaseModel):
    """A large raster has `cells`: `label` is then their commonest class, and `score` its share of them."""

    model_config = ConfigDict(extra="allow")

    image: str
    label: str
    score: float
    cells: list[Detection] | None = None


class JobStatus(BaseModel):
    id: str
    state: State
    progress: float = Field(ge=0, le=1)
    error: str | None

    @classmethod
    def of(cls, job: Job) -> "JobStatus":
        return cls(id=job.id, state=job.state, progress=job.share_done, error=job.error)


class ModelFacts(BaseModel):
    name: str
    task: Task
    default: bool
    architecture: str
    classes: list[str]
    min_score: float
    accuracy: dict[str, float]


class Models(BaseModel):
    models: list[ModelFacts]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    calls: int = Field(description="Calls in hand.")
    jobs: int = Field(description="Jobs that wait or run.")


class Problem(BaseModel):
    detail: str


_MEANINGS = {
    400: "The multipart body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The request comes from another site.",
    404: "No such job.",
    408: "The upload stood still.",
    409: "The job is not done.",
    413: "The upload is too large.",
    415: "The body is not multipart/form-data.",
    422: "The file or an option cannot be used.",
    429: "Too much work is in hand; see Retry-After.",
    503: "The server's disk is full or failing; see Retry-After.",
}

Responses = dict[int | str, dict[str, Any]]


def problems(*statuses: int) -> Responses:
    return {status: {"model": Problem, "description": _MEANINGS[status]} for status in statuses}


UPLOAD_PROBLEMS = problems(400, 408, 413, 415, 422, 429, 503)
OTHER_FORMATS: Responses = {
    200: {"content": {media: {} for name, media in MEDIA_TYPES.items() if name != "json"}}
}
_FILE_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": {"type": "string", "format": "binary", "description": "A picture or a raster."}},
}


def upload_request(options: type[Options]) -> dict[str, Any]:
    """Describes what a route reads for itself: FastAPI would spool the file, and is slow to read options."""
    fields = options.model_json_schema()["properties"]
    return {
        "parameters": [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()],
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FILE_FORM}}},
    }
