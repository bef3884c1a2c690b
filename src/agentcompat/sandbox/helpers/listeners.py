"""Make listening sockets inside other network namespaces, for as long as standard input is open.

Only a process with one thread may enter a user namespace, so the harness cannot do this itself.
Standard input is a socket. Each message lists `address:port` words and carries two descriptors: the
namespace, and a socket on which to send back each listener, or else the reason for a failure.
"""

import ctypes
import fcntl
import os
import signal
import socket
import struct

NS_GET_USERNS = 0xB701
SIOCSIFADDR = 0x8916
SIOCSIFNETMASK = 0x891C

libc = ctypes.CDLL(None, use_errno=True)


def enter(namespace: int) -> None:
    if libc.setns(namespace, 0):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def listen(address: str, port: int, number: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    if not address.startswith(("127.", "::1")):
        for request, value in ((SIOCSIFADDR, address), (SIOCSIFNETMASK, "255.255.255.255")):
            alias = struct.pack("16sHH4s16x", b"lo:%d" % number, socket.AF_INET, 0, socket.inet_aton(value))
            fcntl.ioctl(listener, request, alias)
    listener.bind((address, port))
    listener.listen(128)
    return listener


def answer(request: bytes, network: int, reply: socket.socket) -> None:
    try:
        enter(fcntl.ioctl(network, NS_GET_USERNS))
        enter(network)
        for number, word in enumerate(request.decode().split()):
            address, _, port = word.rpartition(":")
            listener = listen(address, int(port), number)
            socket.send_fds(reply, [b"listening"], [listener.fileno()])
    except OSError as error:
        reply.send(str(error).encode())


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=0)
    while (message := socket.recv_fds(requests, 1 << 16, 2))[0]:
        request, (network, reply), *_ = message
        if os.fork() == 0:
            answer(request, network, socket.socket(fileno=reply))
            os._exit(0)
        os.close(network)
        os.close(reply)


if __name__ == "__main__":
    main()
