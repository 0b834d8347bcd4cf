"""The routes that only the page calls: pictures, their tiles, their analysis, reviews and downloads."""

import math
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from overflight.datasets.reviews import Mark
from overflight.errors import UsageError
from overflight.geometry import Window
from overflight.imagery.view_tiles import TILE_PX
from overflight.jobs.downloads import file_name, offers_for, write_download
from overflight.jobs.library import Entry
from overflight.jobs.service import Service
from overflight.jobs.work_queue import MissingError
from overflight.jobs.workspace import TooLargeError, discard
from overflight.text import printable
from overflight.web.page import json_response
from overflight.web.schemas import JobStatus
from overflight.web.shown import class_colours, shown_scene
from overflight.web.uploads import receive

_MAX_CHANGE_BYTES = 100_000_000
# The address of a tile or a crop holds its picture's version.
_CACHED = {"Cache-Control": "private, max-age=86400"}


class _Change(msgspec.Struct):
    marks: list[Mark]
    min_score: Annotated[float, msgspec.Meta(ge=0, le=1)]


def library_routes(service: Service) -> APIRouter:
    routes = APIRouter(prefix="/page", include_in_schema=False)
    library, workspace = service.library, service.workspace

    def listed(entry: Entry) -> dict[str, Any]:
        reviewed = library.saved_review(entry) is not None
        return {"id": entry.id, "name": entry.name, "kind": entry.kind, "reviewed": reviewed}

    @routes.get("/setup")
    async def setup() -> Response:
        folder = library.folder and printable(library.folder.name)
        return json_response({"folder": folder, "max_upload_mb": workspace.max_upload_mb})

    @routes.get("/pictures")
    def pictures() -> Response:
        entries, problems = library.listing()
        return json_response({"pictures": list(map(listed, entries)), "problems": problems})

    @routes.post("/pictures")
    async def add_picture(request: Request) -> Response:
        with service.page_work.place() as job, workspace.scratch_folder() as folder:
            upload, _ = await receive(request, workspace, folder)
            await run_in_threadpool(job.run, lambda _: library.add(upload))
            return json_response(listed(job.future.result()))

    @routes.delete("/pictures/{entry_id}", status_code=204)
    def remove_picture(entry_id: str) -> None:
        service.remove_upload(entry_id)

    return routes


def view_routes(service: Service) -> APIRouter:
    routes = APIRouter(prefix="/page/pictures/{entry_id}", include_in_schema=False)

    @routes.get("")
    def facts(entry_id: str) -> Response:
        viewing = service.viewing(entry_id, refresh=True)
        picture = viewing.picture
        return json_response(
            {
                "name": picture.name,
                "width": picture.width,
                "height": picture.height,
                "gsd_m": picture.gsd_m and float(max(picture.gsd_m)),
                "date": picture.date,
                "placed": picture.placement is not None,
                "version": viewing.version,
                "tile_px": TILE_PX,
                "levels": viewing.tiles.levels,
                "is_whole": viewing.tiles.is_whole,
            }
        )

    @routes.get("/tiles/{level}/{column}/{row}")
    def tile(entry_id: str, level: int, column: int, row: int) -> Response:
        jpeg = service.viewing(entry_id).tiles.tile(level, column, row)
        if jpeg is None:
            raise MissingError("there is no such tile")
        return Response(jpeg, headers=_CACHED, media_type="image/jpeg")

    @routes.api_route("/overview", methods=["GET", "POST"])
    def overview(entry_id: str, request: Request) -> JobStatus:
        return JobStatus.of(service.viewing(entry_id).overview(retry=request.method == "POST"))

    @routes.delete("/overview", status_code=204)
    def cancel_overview(entry_id: str) -> None:
        service.viewing(entry_id).cancel_overview()

    @routes.get("/crop")
    def crop(entry_id: str, x: int, y: int, side: Annotated[int, Query(ge=1, le=10**7)]) -> Response:
        jpeg = service.viewing(entry_id).tiles.crop(Window(x, y, x + side, y + side))
        return Response(jpeg, headers=_CACHED, media_type="image/jpeg")

    @routes.get("/position")
    def position(entry_id: str, x: float, y: float) -> Response:
        placement = service.viewing(entry_id).picture.placement
        if placement is None or getattr(placement, "position_of", None) == "drone":
            return json_response(None)
        longitude, latitude = placement.lonlat(np.array([[x, y]]))[0].tolist()
        if not math.isfinite(longitude):
            return json_response(None)
        return json_response(
            {"longitude": longitude, "latitude": latitude, "approximate": placement.approximate}
        )

    return routes


def review_routes(service: Service) -> APIRouter:
    routes = APIRouter(prefix="/page/pictures/{entry_id}", include_in_schema=False)

    @routes.api_route("/analysis", methods=["GET", "POST"])
    def analysis(entry_id: str, request: Request) -> JobStatus:
        return JobStatus.of(service.viewing(entry_id).analysis(retry=request.method == "POST"))

    @routes.delete("/analysis", status_code=204)
    def cancel_analysis(entry_id: str) -> None:
        service.viewing(entry_id).cancel_analysis()

    @routes.get("/findings")
    def findings(entry_id: str) -> Response:
        viewing = service.viewing(entry_id)
        (result, notes), review = viewing.analysed(), viewing.review()
        offers = [
            offer._asdict() | {"file_name": file_name(result.picture, offer)} for offer in offers_for(result)
        ]
        shown: dict[str, Any] = {"scene": shown_scene(result), "notes": notes, "downloads": offers}
        if review:
            shown |= {
                "marks": review.marks,
                "colours": class_colours(review.classes),
                "min_score": review.min_score,
            }
            shown |= {"least_score": viewing.least_score, "reviewed": viewing.is_reviewed}
        return json_response(shown)

    @routes.patch("/review", status_code=204)
    async def change_review(entry_id: str, request: Request) -> None:
        if not 0 < int(request.headers.get("content-length", 0)) <= _MAX_CHANGE_BYTES:
            raise TooLargeError(f"a change must state its length, of at most {_MAX_CHANGE_BYTES:,} bytes")
        try:
            change = msgspec.json.decode(await request.body(), type=_Change)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(f"this is no change to a review: {error}") from error
        await run_in_threadpool(lambda: service.viewing(entry_id).save(change.marks, change.min_score))

    @routes.get("/downloads/{ending}")
    def download(entry_id: str, ending: str, min_score: Annotated[float, Query(ge=0, le=1)]) -> FileResponse:
        folder = service.workspace.new_scratch()
        try:
            file = write_download(service.viewing(entry_id), service.library, ending, min_score, folder)
        except BaseException:
            discard(folder)
            raise
        return FileResponse(file, filename=file.name, background=BackgroundTask(discard, folder))

    return routes
