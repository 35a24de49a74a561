"""TCP connections through which the processes of a job exchange small values, by way of process 0.

An exchange has no time limit, and fails at once when a process leaves or dies.
"""

import contextlib
import ipaddress
import json
import socket
from multiprocessing.connection import Connection, wait
from typing import Any, Self

from w2vjax.errors import TrainingError

_GREETING_SECONDS = 10
_KEEPALIVE_SECONDS = 60  # Firewalls forget a connection that is silent for some minutes.


def host_of(address: str) -> str:
    """The host in `HOST:PORT` or `[IPV6]:PORT`."""
    return address.rpartition(":")[0].strip("[]")


def is_loopback(host: str) -> bool:
    """Whether the host is spelled as loopback. Other names are not looked up."""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def maps_to_loopback(host: str) -> bool:
    try:
        return any(is_loopback(str(found[4][0])) for found in socket.getaddrinfo(host, None))
    except (OSError, UnicodeError):
        return False


def listen(host: str) -> socket.socket:
    """A free port for those who know this machine as `host`."""
    if is_loopback(host):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, 0), family=family)
    if socket.has_dualstack_ipv6():
        return socket.create_server(("", 0), family=socket.AF_INET6, dualstack_ipv6=True)
    return socket.create_server(("", 0))


class Links:
    """Process 0 has a connection to each of the others, and each of those has one to process 0.

    Attributes:
        route: The IP addresses of this process and of process 0, at the two ends of their
            connection. None on process 0.
    """

    def __init__(self, peers: dict[Connection, int], route: tuple[str, str] | None) -> None:
        self._peers, self.route = peers, route

    @classmethod
    def accept(cls, server: socket.socket, password: str, process_count: int) -> Self:
        """For process 0. Waits for all the others, and turns away any stranger."""
        expected = {_greeting(password, number): number for number in range(1, process_count)}
        peers = {}
        while expected:
            with server.accept()[0] as caller, contextlib.suppress(OSError):
                caller.settimeout(_GREETING_SECONDS)
                if number := expected.pop(caller.recv(len(_greeting(password, 0))), None):
                    peers[_connection(caller)] = number
        return cls(peers, None)

    @classmethod
    def connect(cls, host: str, port: int, password: str, process_id: int) -> Self:
        try:
            with socket.create_connection((host, port)) as stream:
                stream.sendall(_greeting(password, process_id))
                route = stream.getsockname()[0], stream.getpeername()[0]
                return cls({_connection(stream): 0}, route)
        except OSError as error:
            raise TrainingError(
                f"Process 0 cannot be reached at {host}, port {port} ({error}). "
                "The hosts must be able to reach each other on every port."
            ) from error

    def all_gather(self, value: Any) -> list[Any]:
        """Every process's value, in the order of their numbers. JSON must be able to hold it."""
        if self.route:
            self._send_to_peers(value)
            return self._receive_from_peers()[0]
        values = [value, *self._receive_from_peers()]
        self._send_to_peers(values)
        return values

    def close(self) -> None:
        for peer in self._peers:
            peer.close()

    def _send_to_peers(self, value: Any) -> None:
        message = json.dumps(value).encode()
        for peer, number in self._peers.items():
            try:
                peer.send_bytes(message)
            except OSError as error:
                raise _stopped(number) from error

    def _receive_from_peers(self) -> list[Any]:
        """Takes them as they come, so that a slow process cannot hide a dead one."""
        waiting, received = dict(self._peers), {}
        while waiting:
            ready: list[Any] = wait(waiting)
            for peer in ready:
                number = waiting.pop(peer)
                try:
                    received[number] = json.loads(peer.recv_bytes())
                except (EOFError, OSError) as error:
                    raise _stopped(number) from error
        return [received[number] for number in sorted(received)]


def _greeting(password: str, process_id: int) -> bytes:
    return password.encode() + process_id.to_bytes(4)


def _connection(stream: socket.socket) -> Connection:
    stream.setblocking(True)
    stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_SECONDS)
    return Connection(stream.detach())


def _stopped(process_id: int) -> TrainingError:
    return TrainingError(
        f"Process {process_id} of the job has stopped, and its own output may say why. "
        "Start the job again on all hosts to resume."
    )
