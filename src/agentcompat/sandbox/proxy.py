"""A sandbox's only route to the network. It runs in agentcompat, and connects to allowed hosts only."""

import base64
import contextlib
import re
import selectors
import socket
import threading
from collections.abc import Callable, Iterable
from urllib.parse import unquote, urlsplit

from agentcompat.common.text import inert
from agentcompat.sandbox.addresses import is_local, is_public
from agentcompat.sandbox.command import Allowlist, Command
from agentcompat.sandbox.network import LOOPBACK_NAMES, PROXY, Endpoint, Routes, plain_host, plan_routes
from agentcompat.sandbox.output import masked

CHUNK = 1 << 16
CONNECT_SECONDS = 30
MOST_CONNECTIONS = 256  # of one command, so that it cannot use up the descriptors of all
MOST_REFUSALS = 100
_PROXY_HEADER = re.compile(rb"proxy-|connection:\s*keep-alive", re.IGNORECASE)


class _NotAllowedError(ConnectionError):
    pass


class Proxy:
    """Serves one command."""

    def __init__(self, routes: Routes, secrets: Iterable[str]) -> None:
        self.routes = routes
        # A refused host's name, which is in lower case, may hold a secret.
        self._secrets = [secret.lower() for secret in secrets]
        self._refused: set[str] = set()
        self._public: set[str] = set()
        self._open: set[socket.socket] = set()
        self._closed = False
        self._slots = threading.Semaphore(MOST_CONNECTIONS)
        self._wake: socket.socket | None = None

    @property
    def refused_hosts(self) -> tuple[str, ...]:
        return tuple(sorted(self._refused.copy()))

    @property
    def public_hosts(self) -> tuple[str, ...]:
        return tuple(sorted(self._public.copy()))

    def accept_on(self, listeners: list[socket.socket]) -> None:
        """Take over one listening socket for each of `routes.listeners`."""
        self._wake, woken = socket.socketpair()
        in_background(self._accept, listeners, woken)

    def serve(self, client: socket.socket, arrived_at: Endpoint) -> None:
        """Take over a connection that was made to one of `routes.listeners`."""
        if self._slots.acquire(blocking=False):
            in_background(self._serve, client, arrived_at)
        else:
            client.close()

    def close(self) -> None:
        self._closed = True
        if self._wake:
            self._wake.close()
        for connection in self._open.copy():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self, listeners: list[socket.socket], woken: socket.socket) -> None:
        with contextlib.ExitStack() as stack, selectors.PollSelector() as selector:
            for listener, place in [*zip(listeners, self.routes.listeners, strict=True), (woken, None)]:
                selector.register(stack.enter_context(listener), selectors.EVENT_READ, (listener, place))
            while not self._closed:
                for key, _ in selector.select():
                    listener, place = key.data
                    if place:
                        with contextlib.suppress(OSError):
                            self.serve(listener.accept()[0], place)

    def _serve(self, client: socket.socket, arrived_at: Endpoint) -> None:
        # A broken connection or a malformed request ends this connection, and that is all.
        with contextlib.suppress(OSError, ValueError), contextlib.ExitStack() as stack:
            stack.callback(self._slots.release)
            self._hold(client, stack)
            if arrived_at == PROXY:
                server = self._answer(client, stack)
            else:
                server = self._hold(_connect(self.routes.direct[arrived_at], self.routes), stack)
            if server and not self._closed:
                upload = in_background(_copy, client, server)
                _copy(server, client)
                upload.join()

    def _hold(self, connection: socket.socket, stack: contextlib.ExitStack) -> socket.socket:
        self._open.add(stack.enter_context(connection))
        stack.callback(self._open.discard, connection)
        if connection.family != socket.AF_UNIX:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def _answer(self, client: socket.socket, stack: contextlib.ExitStack) -> socket.socket | None:
        request, *headers = _read_head(client).split(b"\r\n")
        method, target, version = request.decode("ascii").split()
        tunnel = method == "CONNECT"
        url = urlsplit(f"//{target}" if tunnel else target)
        place = Endpoint(plain_host(url.hostname or ""), url.port or (443 if tunnel else 80))
        try:
            server = self._hold(_connect(place, self.routes), stack)
        except _NotAllowedError:
            if place.host and len(self._refused) < MOST_REFUSALS:
                self._refused.add(inert(masked(place.host, self._secrets)[:253]))
            setting = "setup_allow_hosts" if self.routes.for_setup else "allow_hosts"
            _refuse(client, "403 Forbidden", f"{place.host}:{place.port} is not in `{setting}`.")
            return None
        except OSError as error:
            _refuse(client, "502 Bad Gateway", f"{place.host}:{place.port} cannot be reached: {error}")
            return None
        if not self.routes.allows(place):
            self._public.add(place.authority)
        if tunnel:
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            return server
        # The connection is tied to this one server, so the client must not use it again for another.
        kept = [header for header in headers if not _PROXY_HEADER.match(header)]
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        server.sendall(
            b"\r\n".join([f"{method} {path} {version}".encode(), *kept, b"Connection: close\r\n\r\n"])
        )
        return server


def open_proxy(command: Command, stack: contextlib.ExitStack) -> Proxy | None:
    if not isinstance(command.network, Allowlist):
        return None
    return stack.enter_context(contextlib.closing(Proxy(plan_routes(command.network), command.secrets)))


def in_background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _refuse(client: socket.socket, status: str, reason: str) -> None:
    body = f"agentcompat: {reason}\n".encode()
    client.sendall(
        f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body
    )
    client.shutdown(socket.SHUT_WR)
    while client.recv(CHUNK):  # closing with a body unread would reset the connection, and lose the answer
        pass


def _read_head(connection: socket.socket) -> bytes:
    """Up to the blank line, leaving what follows unread."""
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        waiting = connection.recv(CHUNK, socket.MSG_PEEK)
        if not waiting or len(head) > CHUNK:
            raise ConnectionError("no complete HTTP header arrived")
        before, blank, _ = (head + waiting).partition(b"\r\n\r\n")
        head += connection.recv(len(before + blank) - len(head))
    return head[:-4]


def _copy(source: socket.socket, destination: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while chunk := source.recv(CHUNK):
            destination.sendall(chunk)
    with contextlib.suppress(OSError):
        destination.shutdown(socket.SHUT_WR)


def _connect(place: Endpoint, routes: Routes) -> socket.socket:
    """Directly, or through the host's own proxy if it has one."""
    from urllib.request import getproxies, proxy_bypass

    addresses = [place.host] if routes.allows(place) else _public_addresses(place, routes)
    authority = place.authority
    upstream = getproxies().get("http" if place.port == 80 or place in routes.unencrypted else "https")
    if (
        not upstream
        or place.host in LOOPBACK_NAMES
        or place.host.startswith("127.")
        or proxy_bypass(authority)
    ):
        return _open_any(addresses, place)
    url = urlsplit(upstream if "://" in upstream else f"http://{upstream}")
    if url.scheme != "http":
        raise ConnectionError(f"the host's proxy is {url.scheme}://, and only http:// proxies are supported")
    request = f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\n"
    if url.username:
        login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        request += f"Proxy-Authorization: Basic {login}\r\n"
    with _open(Endpoint(url.hostname or "", url.port or 80)) as server:
        server.sendall(f"{request}\r\n".encode())
        status = _read_head(server).partition(b"\r\n")[0].decode(errors="replace")
        if status.split()[1:2] != ["200"]:
            raise ConnectionError(f"the host's proxy answered {status}")
        return server.dup()


def _public_addresses(place: Endpoint, routes: Routes) -> list[str]:
    """Looked up once, so that the name cannot lead elsewhere when we connect.

    Empty for a name that only the host's proxy may be able to look up.
    """
    if not routes.public or place.port not in (80, 443) or "." not in place.host:
        raise _NotAllowedError
    try:
        found = [str(entry[4][0]) for entry in socket.getaddrinfo(*place, type=socket.SOCK_STREAM)]
    except socket.gaierror:
        return []
    if not all(map(is_public, found)) or any(map(is_local, found)):
        raise _NotAllowedError
    return found


def _open_any(addresses: list[str], place: Endpoint) -> socket.socket:
    if not addresses:
        raise ConnectionError("the name is not known")
    for address in addresses[:-1]:
        with contextlib.suppress(OSError):
            return _open(place._replace(host=address))
    return _open(place._replace(host=addresses[-1]))


def _open(place: Endpoint) -> socket.socket:
    connection = socket.create_connection(place, CONNECT_SECONDS)
    connection.settimeout(None)
    return connection
