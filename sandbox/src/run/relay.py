"""Carries connections between stdio and a server on this container's loopback. See tunnel.rs for the lines."""

import socket
import sys
import threading
from base64 import b64decode, b64encode
from contextlib import suppress

writing = threading.Lock()


def send(number: str, data: bytes) -> None:
    with writing:
        print(number, b64encode(data).decode(), flush=True)


def send_all(number: str, connection: socket.socket) -> None:
    with suppress(OSError):
        while data := connection.recv(65536):
            send(number, data)
    send(number, b"")


def main() -> None:
    connections: dict[str, socket.socket] = {}
    for line in sys.stdin:
        number, port, data = line.rstrip("\n").split(" ")
        try:
            if data and number not in connections:
                connections[number] = socket.create_connection(("localhost", int(port)))
                threading.Thread(target=send_all, args=(number, connections[number]), daemon=True).start()
            if data:
                connections[number].sendall(b64decode(data))
            elif number in connections:
                connections[number].shutdown(socket.SHUT_RDWR)
        except OSError:
            send(number, b"")


main()
