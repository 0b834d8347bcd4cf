"""The routes that other programs call. docs/serving.md describes them."""

import asyncio
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from overflight.jobs.answers import MEDIA_TYPES, Answer, Question
from overflight.jobs.service import Service
from overflight.jobs.work_queue import Job, WorkQueue
from overflight.jobs.workspace import discard
from overflight.models.card import Task
from overflight.web import schemas
from overflight.web.schemas import JobOptions, JobStatus, Options, problems
from overflight.web.uploads import receive

_CALL: dict[str, Any] = {
    "responses": schemas.OTHER_FORMATS | schemas.UPLOAD_PROBLEMS,
    "openapi_extra": schemas.upload_request(Options),
}
_JOB: dict[str, Any] = {
    "responses": schemas.UPLOAD_PROBLEMS,
    "openapi_extra": schemas.upload_request(JobOptions),
}


def api_routes(service: Service) -> APIRouter:
    routes = APIRouter(
        prefix="/api", responses=problems(401, 403), generate_unique_id_function=lambda route: route.name
    )

    @routes.post("/detect", response_model=schemas.Detections, **_CALL)
    async def detect(request: Request) -> Response:
        """Find the objects in a picture or a raster."""
        return await _awaited(await _started(service, service.calls, request, Options, "detect"), request)

    @routes.post("/classify", response_model=schemas.Scene, **_CALL)
    async def classify(request: Request) -> Response:
        """Name the kind of ground that a picture or a raster shows."""
        return await _awaited(await _started(service, service.calls, request, Options, "classify"), request)

    @routes.post("/jobs", status_code=202, **_JOB)
    async def start_job(request: Request, response: Response) -> JobStatus:
        """Start either task on a large file, and answer as soon as the file has arrived."""
        job = await _started(service, service.jobs, request, JobOptions, "detect")
        service.keep(job)
        response.headers["Location"] = f"/api/jobs/{job.id}"
        return JobStatus.of(job)

    @routes.get("/jobs/{job_id}", responses=problems(404, 422))
    async def job_status(job_id: str) -> JobStatus:
        """A job's state and progress."""
        return JobStatus.of(service.job(job_id))

    @routes.post("/jobs/{job_id}/cancel", responses=problems(404, 422))
    async def cancel_job(job_id: str) -> JobStatus:
        """Stop a job and remove its upload. One that has ended stays as it is."""
        job = service.job(job_id)
        job.cancel()
        return JobStatus.of(job)

    @routes.get(
        "/jobs/{job_id}/result",
        response_model=schemas.Detections | schemas.Scene,
        responses=schemas.OTHER_FORMATS | problems(404, 409, 422, 503),
    )
    async def job_result(job_id: str) -> Response:
        """What /api/detect or /api/classify would have answered, an error included."""
        job = service.job(job_id)
        if job.state not in ("done", "failed"):
            raise HTTPException(409, f"the job has no result: it is {job.state}")
        return _response(job.future.result())

    @routes.get("/models")
    def models() -> schemas.Models:
        """The models that `model` may name."""
        facts = [
            schemas.ModelFacts(
                name=name,
                task=model.card.task,
                default=name in service.models.defaults.values(),
                architecture=model.card.architecture,
                classes=list(model.card.class_names),
                min_score=service.models.min_score(model),
                accuracy=model.card.accuracy,
            )
            for name, model in service.models.models.items()
        ]
        return schemas.Models(models=facts)

    @routes.get("/health")
    async def health() -> schemas.Health:
        """Answers at once, however busy the workers are."""
        return schemas.Health(calls=len(service.calls), jobs=len(service.jobs))

    return routes


async def _started(
    service: Service, queue: WorkQueue, request: Request, kind: type[Options], task: Task
) -> Job[Answer]:
    """Takes its place before the upload's first byte. The upload is removed however the job ends."""
    query = dict(request.query_params)
    kind.model_validate(query)  # before a long upload
    with queue.place() as job:
        folder = service.workspace.new_scratch()
        job.future.add_done_callback(lambda _: discard(folder))
        upload, fields = await receive(request, service.workspace, folder)
        wants_geojson = MEDIA_TYPES["geojson"] in request.headers.get("accept", "")
        preferred = {"format": "geojson"} if wants_geojson else {}
        options = kind.model_validate(preferred | query | fields)
        question = Question(
            task=options.task if isinstance(options, JobOptions) else task,
            upload=upload,
            model=options.model,
            min_score=options.min_score,
            gsd_m=options.gsd or service.gsd_m,
            bands=tuple(map(int, options.bands.split(","))) if options.bands else service.bands,
            format=options.format,
        )
        service.start(queue, job, question)
    return job


async def _awaited(job: Job[Answer], request: Request) -> Response:
    """The job's answer. Work for a caller who has hung up is cancelled."""
    answered = asyncio.wrap_future(job.future)
    hung_up: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answered, hung_up], return_when=asyncio.FIRST_COMPLETED)
        if not answered.done():
            raise ClientDisconnect
        return _response(answered.result())
    finally:
        for pending in (hung_up, job, answered):
            pending.cancel()


def _response(answered: Answer) -> Response:
    return Response(answered.content, media_type=answered.media_type)
