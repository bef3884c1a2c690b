"""A stand-in for GitHub's API, for what Gitea cannot show: scopes, rate limits and lost answers.

Pushes go to real repositories through `git http-backend`.
"""

import base64
import json
import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.support.repos import git

TOKEN = "token-for-tests-0123456789"
BASIC = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


class GitHub(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder = folder
        self.scopes = "repo, delete_repo"
        """None for a fine-grained token."""
        self.repos = {}
        self.requests = []
        """Of the API: method, path and body."""
        self.pre_receive = None
        self.scripted = []

    def answer(self, method, pattern, status, body=None, headers=None, *, times=1000, after_acting=False):
        """Answer matching requests so, in place of the usual reply."""
        self.scripted += [(method, pattern, after_acting, (status, body or {}, headers or {}))] * times

    def add(self, repo, description="", topics=()):
        git_dir = self.folder / f"{repo}.git"
        git_dir.mkdir(parents=True)
        git(git_dir, "init", "-q", "--bare", "-b", "main")
        if self.pre_receive:
            (git_dir / "hooks/pre-receive").write_text(f"#!/bin/sh\n{self.pre_receive}\n")
            (git_dir / "hooks/pre-receive").chmod(0o755)
        self.repos[repo] = {
            "id": len(self.requests) + 1,
            "full_name": repo,
            "description": description,
            "topics": list(topics),
            "html_url": f"{self.url}/{repo}",
            "clone_url": f"{self.url}/{repo}.git",
        }
        return self.repos[repo]

    def reply(self, method, path, body):
        self.requests.append((method, path, body))
        for script in self.scripted:
            if script[0] == method and re.fullmatch(script[1], path):
                self.scripted.remove(script)
                if script[2]:
                    self._act(method, path, body)
                return script[3]
        return *self._act(method, path, body), {}

    def _act(self, method, path, body):
        parts = urlsplit(path).path.split("/")[1:]
        repo = "/".join(parts[1:3])
        match method, parts:
            case "GET", ["user"]:
                return 200, {"login": "tester"}
            case "POST", ["user", "repos"] | ["orgs", _, "repos"]:
                owner = parts[1] if parts[0] == "orgs" else "tester"
                return 201, self.add(f"{owner}/{body['name']}", body["description"])
            case _ if repo not in self.repos:
                return 404, {"message": "Not Found"}
            case "GET", [_, _, _]:
                return 200, self.repos[repo]
            case "DELETE", [_, _, _]:
                del self.repos[repo]
                shutil.rmtree(self.folder / f"{repo}.git")
                return 204, None
            case _, [_, _, _, "topics"]:
                if method == "PUT":
                    self.repos[repo]["topics"] = body["names"]
                return 200, {"names": self.repos[repo]["topics"]}
        return (200, []) if method == "GET" else (201, {})


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if ".git/" in self.path and self.headers["Authorization"] == f"Basic {BASIC}":
            return self.serve_git(content)
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send(401, {}, b'{"message": "Bad credentials"}')
        path = self.path.removeprefix("/api/v3")
        status, body, headers = self.server.reply(self.command, path, json.loads(content or "null"))
        scopes = {} if self.server.scopes is None else {"X-OAuth-Scopes": self.server.scopes}
        return self.send(status, scopes | headers, b"" if body is None else json.dumps(body).encode())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def serve_git(self, content):
        address = urlsplit(self.path)
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "tester",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        output = subprocess.run(["git", "http-backend"], env=variables, input=content, capture_output=True)
        head, _, body = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send(int(headers.pop("Status", "200")[:3]), headers, body)

    def send(self, status, headers, content):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def github(tmp_path, _private_machine, monkeypatch):
    with GitHub(tmp_path / "github") as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("GITHUB_API_URL", f"{server.url}/api/v3")
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
        yield server
        server.shutdown()
