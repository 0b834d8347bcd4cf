"""A folder served on loopback, by a process of its own: GDAL keeps Python's lock while it waits."""

import re
import subprocess
import sys
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Served:
    def __init__(self, folder, port):
        self.url, self._log = f"http://127.0.0.1:{port}", folder / "requests.log"
        self._log.touch()

    @property
    def requests(self):
        return self._log.read_text().split()


@contextmanager
def served(folder):
    with subprocess.Popen([sys.executable, "-IS", __file__], cwd=folder, stdout=subprocess.PIPE) as process:
        try:
            yield Served(folder, int(process.stdout.readline()))
        finally:
            process.kill()


class _Ranges(BaseHTTPRequestHandler):
    def do_GET(self):
        with Path("requests.log").open("a") as log:
            print(self.path, file=log)
        path = Path(Path(self.path.partition("?")[0]).name)
        if not path.is_file():
            return self.send_error(404)
        content = path.read_bytes()
        span = re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, end = (int(span[1]), min(int(span[2]) + 1, len(content))) if span else (0, len(content))
        self.send_response(206 if span else 200)
        self.send_header("Content-Length", end - start)
        self.send_header("Content-Range", f"bytes {start}-{end - 1}/{len(content)}")
        self.send_header("ETag", f'"{zlib.crc32(content)}"')
        self.end_headers()
        return self.wfile.write(content[start:end] if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), _Ranges)
    print(server.server_port, flush=True)
    server.serve_forever()
