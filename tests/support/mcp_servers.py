"""A small MCP server, local or remote. Its one tool, `lookup`, answers with what it was configured with."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SCRIPT = Path(__file__).with_name("mcp_server.sh").read_text()
"""The local one, which answers with $ANSWER."""

_RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "wiki", "version": "1"},
    },
    "tools/list": {
        "tools": [{"name": "lookup", "description": "Ask the wiki.", "inputSchema": {"type": "object"}}]
    },
    "tools/call": {"content": [{"type": "text", "text": "The wiki answers."}]},
}


@contextmanager
def remote_server(token):
    """Gives its URL. It refuses a request without the bearer token."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(405)

        do_DELETE = do_GET

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.headers["Authorization"] != f"Bearer {token}":
                return self.reply(401)
            if "id" not in request:
                return self.reply(202)
            result = _RESULTS.get(request["method"])
            answer = (
                {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
            )
            return self.reply(200, json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}).encode())

        def reply(self, status, body=b""):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp"
        finally:
            server.shutdown()
