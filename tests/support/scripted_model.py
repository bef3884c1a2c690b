"""A model on loopback that follows a script, in the wire formats of OpenAI, Anthropic and Gemini.

with ScriptedModel("echo fixed > app.txt", says="Fixed it.") as model:
    ...  # an agent with `base_url: {model.url}`, any `model`, and KEY as its key
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import scripted_model_wire as wire

KEY = "sk-scripted-0123456789abcdef"
SUBTASK = "Scripted subtask"
"""A prompt for a subagent, which is answered at once rather than with the whole script again."""


@dataclass
class Request:
    path: str
    headers: str
    body: dict

    @property
    def text(self):
        return json.dumps(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(404, "application/json", "{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not (dialect := wire.dialect_of(self.path)):
            return self.do_GET()
        return self.play(dialect, json.loads(body))

    def play(self, dialect, body):
        model = self.server.model
        request = Request(self.path, str(self.headers), body)
        model.requests.append(request)
        turn = request.text.count(dialect.result_marker)
        if turn < len(model.commands) and (turn or SUBTASK not in request.text):
            events = dialect.reply(body, call=(f"call_{turn}", model.commands[turn]))
        elif model.then == "hang":
            return model.closing.wait()
        elif isinstance(model.then, int):
            error = {"code": model.then, "type": "scripted_error", "message": model.error}
            return self.send(model.then, "application/json", json.dumps({"type": "error", "error": error}))
        else:
            events = dialect.reply(body, text=model.says)[: 1 if model.then == "break" else None]
        if body.get("stream") is not True and self.path.endswith("/chat/completions"):
            return self.send(200, "application/json", json.dumps(wire.whole_chat(events)))
        return self.send(200, "text/event-stream", "".join(map(wire.server_sent, events)))

    def send(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        if status == 429 or status >= 500:
            self.send_header("Retry-After-Ms", "10")  # keeps the tests short, where a CLI heeds it
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class ScriptedModel:
    """Has the agent run each shell command or `ToolCall` in turn, and then says its last words.

    With `then`, that happens in place of the last words: an HTTP status, "hang", or "break" for a reply that
    never ends properly. It keeps no state, so any number of agents can use it at once.
    """

    handler = Handler

    def __init__(self, *commands, says="Done.", then=None, error="Scripted failure"):
        self.commands, self.says, self.then, self.error = commands, says, then, error
        self.requests = []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self.handler)
        self._server.model = self
        self._server.handle_error = lambda *_: None  # agents hang up, or are ended
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
