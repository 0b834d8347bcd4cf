"""A multipart body, streamed straight to disk. Starlette's own parser would spool it, and has no limit."""

import asyncio
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from overflight.jobs.workspace import Upload, Workspace
from overflight.text import printable

_STALL_S = 60
_MAX_TEXT_MB = 1
_MAX_NAME = 255
_HOW = "send the picture as the multipart field 'file'"


async def receive(request: Request, workspace: Workspace, folder: Path) -> tuple[Upload, dict[str, str]]:
    """The body's one file, which is put in `folder`, and its text fields."""
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data":
        raise HTTPException(415, f"the body is not multipart/form-data: {_HOW}")
    declared_bytes = int(request.headers.get("content-length", 0))
    workspace.check_size(declared_bytes)
    workspace.check_room(declared_bytes)
    uploads: list[Upload] = []
    fields: dict[str, str] = {}
    open_files = ExitStack()

    def on_file(file: Any) -> None:
        if file.in_memory:  # an empty one
            file.flush_to_disk()
        open_files.callback(file.close)  # not yet: some versions of the parser flush it once more
        if file.field_name != b"file" or uploads:
            raise HTTPException(422, f"{_HOW}, one in each request")
        name = _text(file.file_name).replace("\\", "/").rpartition("/")[2][-_MAX_NAME:]
        uploads.append(Upload(Path(os.fsdecode(file.actual_file_name)), printable(name) or "upload"))

    def on_field(field: Any) -> None:
        fields[_text(field.field_name)] = _text(field.value)

    config = {"UPLOAD_DIR": os.fsencode(folder), "UPLOAD_DELETE_TMP": False, "MAX_MEMORY_FILE_SIZE": 0}
    chunks = request.stream()
    try:
        parser = FormParser(
            kind.decode(), on_field, on_file, boundary=parameters.get(b"boundary"), config=config
        )
        while chunk := await asyncio.wait_for(anext(chunks), _STALL_S):
            workspace.check_size(parser.bytes_received + len(chunk))
            parser.write(chunk)
            _check_text(parser.bytes_received, folder)
    except asyncio.TimeoutError:
        raise HTTPException(408, f"the upload stood still for {_STALL_S} s") from None
    except (FormParserError, UnicodeError) as error:
        raise HTTPException(400, f"the multipart body cannot be read ({error}): {_HOW}") from error
    finally:
        open_files.close()
    if not uploads:
        raise HTTPException(422, f"the body holds no whole file: {_HOW}")
    return uploads[0], fields


def _check_text(received_bytes: int, folder: Path) -> None:
    """What has arrived and is not on disk is in memory."""
    past_limit = received_bytes - _MAX_TEXT_MB * 1_000_000
    if past_limit > 0 and past_limit > sum(file.stat().st_size for file in folder.iterdir()):
        raise HTTPException(413, f"the form holds over {_MAX_TEXT_MB} MB of text: {_HOW}, with a file name")


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")
