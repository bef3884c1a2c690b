"""A Python package index on loopback."""

import http.server
import io
import json
import threading
import zipfile

import pytest

RELEASED = {"1": "2025-01-10T00:00:00Z", "2": "2025-06-10T00:00:00Z"}


def wheel(name, version):
    content, info = io.BytesIO(), f"{name}-{version}.dist-info"
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"{name}.py", f"VERSION = {version}\n")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return content.getvalue()


@pytest.fixture
def index():
    """Has versions 1 and 2 of any package but `absent`. Notes its `downloads`, and gives dates if `dated`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.strip("/").rpartition("/")[2]
            if name.endswith(".whl"):
                server.downloads.append(name)
                body = wheel(*name.split("-")[:2])
            else:
                files = [
                    {"filename": (file := f"{name}-{version}-py3-none-any.whl"), "url": file, "hashes": {}}
                    | ({"upload-time": date} if server.dated else {})
                    for version, date in RELEASED.items()
                    if name != "absent"
                ]
                body = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.downloads, server.dated = [], True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
