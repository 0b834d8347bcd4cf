"""What a video source's name means to FFmpeg, and why it could not be opened. No password gets out."""

import re
import ssl
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import av
from av.container import InputContainer

from overflight.errors import InputError, UsageError
from overflight.imagery.sources import is_url, without_secrets

# Playlists are left out: a local file must not lead to other files or to a server.
_FILE_FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,h264,hevc,mjpeg,ivf,nut,ogg,yuv4mpegpipe"
_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "udp", "rtp", "tcp", "http", "https")
_CAMERA_FORMATS = {"linux": "v4l2", "darwin": "avfoundation", "win32": "dshow"}
# By default FFmpeg studies a stream for five seconds before it hands over a frame.
_AT_ONCE = {"analyzeduration": "200000", "fpsprobesize": "0"}
_NETWORK = {
    "protocol_whitelist": ",".join([*_SCHEMES, "tls", "crypto", "httpproxy"]),
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
    "overrun_nonfatal": "1",
    "buffer_size": str(4 << 20),
}

_TIMED_OUT = "timed out: no video arrives from this address"
_NETWORK_CAUSES: list[tuple[type[Exception] | tuple[type[Exception], ...], str]] = [
    (av.error.HTTPUnauthorizedError, "the user name or password is wrong or missing (401 Unauthorized)"),
    (av.error.HTTPForbiddenError, "access is denied (403 Forbidden): check the user name and password"),
    (av.error.HTTPNotFoundError, "the server has no stream at this path (404 Not Found)"),
    (ConnectionRefusedError, "connection refused: no server listens at this address and port"),
    ((av.error.ExitError, TimeoutError), _TIMED_OUT),
    (av.error.InvalidDataError, "what answers at this address is not a video stream"),
]


@dataclass(frozen=True)
class Address:
    name: str
    """Safe to show."""
    kind: Literal["file", "pipe", "camera", "network"]
    target: str = field(repr=False)

    def open(self, timeout_s: tuple[float, float] | None = None) -> InputContainer:
        """Open it, with a video stream, or name the cause. The time limits are to connect and to read."""
        options = {
            "file": {"protocol_whitelist": "file", "format_whitelist": _FILE_FORMATS},
            "pipe": {"protocol_whitelist": "pipe,file", "format_whitelist": _FILE_FORMATS, **_AT_ONCE},
            "camera": {"framerate": "30"} if sys.platform == "darwin" else {},
            "network": _NETWORK | _AT_ONCE | _certificate_check(),
        }[self.kind]
        started_s = time.monotonic()
        try:
            container = av.open(
                self.target,
                format=_CAMERA_FORMATS.get(sys.platform) if self.kind == "camera" else None,
                container_options=options,
                timeout=timeout_s if self.kind == "network" else None,
                metadata_errors="replace",
            )
        except av.FFmpegError as error:
            # RTSP reports a time-out as bad data. The error's own text holds the whole address.
            is_late = self.kind == "network" and timeout_s and time.monotonic() - started_s >= timeout_s[0]
            raise InputError(self.name, _TIMED_OUT if is_late else self.cause_of(error)) from None
        stream = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            container.close()
            raise InputError(self.name, "holds no video that can be decoded")
        return container

    def cause_of(self, error: av.FFmpegError) -> str:
        if self.kind == "network":
            unclear = (
                f"the connection failed ({error.strerror}): check the host's name, the path and the password"
            )
            if self.target.startswith(("https:", "rtsps:", "rtmps:")):
                unclear += "; a certificate that the system does not trust must be named in SSL_CERT_FILE"
            return next((cause for kinds, cause in _NETWORK_CAUSES if isinstance(error, kinds)), unclear)
        if isinstance(error, FileNotFoundError):
            return "there is no such camera" if self.kind == "camera" else "no such file"
        if self.kind == "camera":
            return f"the camera cannot be opened: {error.strerror}"
        if self.kind == "pipe":
            return "no video arrived on it"
        if isinstance(error, PermissionError | IsADirectoryError):
            return f"cannot be read: {error.strerror}"
        return "is not a video, or is truncated: a recording that was cut off lacks its index"


def address_of(source: str) -> Address:
    """Of a file, a URL, `-`, or a camera's number or device."""
    if source == "-":
        return Address("standard input", "pipe", "pipe:0")
    if is_url(source):
        scheme, rest = source.split("://", 1)
        if scheme.lower() not in _SCHEMES:
            raise UsageError(
                f"{without_secrets(source)}: a stream's address starts with {', '.join(_SCHEMES)}"
            )
        return Address(without_secrets(source), "network", f"{scheme.lower()}://{_with_login_quoted(rest)}")
    if re.fullmatch("[0-9]+", source):
        device = f"/dev/video{int(source)}" if sys.platform == "linux" else source
        return Address(f"camera {source}", "camera", device)
    if source.startswith(("/dev/video", "/dev/v4l/", "video=")):
        return Address(source, "camera", source)
    path = Path(source).absolute()
    try:
        status = path.stat()
    except OSError:
        # It may be a mistyped URL.
        raise InputError(without_secrets(source) if ":" in source else source, "no such file") from None
    if path.is_file() and not status.st_size:
        raise InputError(source, "the file is empty")
    return Address(source, "pipe" if path.is_fifo() else "file", f"file:{path}")


def _certificate_check() -> dict[str, str]:
    """By default FFmpeg trusts any server, and would send it the password."""
    trusted = ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1"} | ({"ca_file": trusted} if trusted else {})


def _with_login_quoted(rest: str) -> str:
    """FFmpeg would take a password's /, ? or # for the end of the host's name."""
    login, at, place = rest.rpartition("@")
    if not at or re.match(r"(\[[^]]*]|[^:/@]*)(:\d+)?/", login):  # the @ stands in the path
        return rest
    return quote(login, safe=":%!$&'()*+,;=") + at + place
