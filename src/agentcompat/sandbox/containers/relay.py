"""The way from a container with no network to the proxy: frames over the streams of relay.pl.

Sockets cannot be shared with a container in a virtual machine, as on macOS. Streams can.
"""

import contextlib
import socket
import struct
import threading
from pathlib import Path
from typing import IO

from agentcompat.sandbox.proxy import CHUNK, Proxy, in_background

SCRIPT = Path(__file__).with_name("relay.pl")
OPENED, DATA, ENDED = range(3)
HEADER = struct.Struct("!IBI")


class Relay:
    def __init__(self, proxy: Proxy, to_relay: IO[bytes], from_relay: IO[bytes]) -> None:
        self._proxy = proxy
        self._to_relay = to_relay
        self._from_relay = from_relay
        self._sending = threading.Lock()

    def carry(self) -> None:
        """Forward frames to the proxy until the relay ends."""
        connections: dict[int, socket.socket] = {}
        with self._from_relay as frames:
            while len(header := frames.read(HEADER.size)) == HEADER.size:
                number, kind, length = HEADER.unpack(header)
                content = frames.read(length)
                with contextlib.suppress(OSError, KeyError):  # the far end has gone, which the client learns
                    if kind == OPENED:
                        connections[number] = self._open(number, int(content))
                    elif kind == DATA:
                        connections[number].sendall(content)
                    else:
                        with connections.pop(number) as connection:
                            connection.shutdown(socket.SHUT_WR)
        for connection in connections.values():
            connection.close()

    def _open(self, number: int, listener: int) -> socket.socket:
        ours, theirs = socket.socketpair()
        self._proxy.serve(theirs, self._proxy.routes.listeners[listener])
        in_background(self._send_back, number, ours.dup())
        return ours

    def _send_back(self, number: int, connection: socket.socket) -> None:
        with contextlib.suppress(OSError, ValueError), connection:  # ValueError: the relay has ended
            with contextlib.suppress(ConnectionResetError):
                while content := connection.recv(CHUNK):
                    self._send(number, DATA, content)
            self._send(number, ENDED, b"")

    def _send(self, number: int, kind: int, content: bytes) -> None:
        with self._sending:
            self._to_relay.write(HEADER.pack(number, kind, len(content)) + content)
            self._to_relay.flush()
