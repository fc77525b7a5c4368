"""Loads a path with iperf3."""

import contextlib
from dataclasses import replace

from pqlab.hosts.process import CommandError, CommandTimeoutError
from pqlab.hosts.service import Service
from pqlab.traffic import iperf3_json
from pqlab.traffic.base import Endpoint, Flow, Keep, Load, LoadError, LoadGenerator, Pace, cpu_seconds

PORT = "15201"  # not iperf3's own, where a machine may have a server of its user's
_SPARE_SECONDS = 30
_LISTENING = 'until ss -Hltnp | grep -q "pid=$1,"; do sleep 0.005; done'
_UDP_BUFFER = 4 << 20
# It prints the client's pid, then its CPU time, then its report, which must not wait on a full pipe.
_CLIENT = 'report=${TMPDIR:-/tmp}/iperf3.json; "$@" > "$report" & echo $!; wait; cat /proc/$$/stat "$report"'
_STOPPED = ["sh", "-c", 'kill -STOP $$; exec "$@"', "sh"]


class Iperf3(LoadGenerator):
    def run(self, a: Endpoint, b: Endpoint, load: Load, keep: Keep, pace: Pace | None = None) -> list[Flow]:
        # A server for each trial, since one that lost its client can stay busy for good.
        common = ["iperf3", "--json", "--port", PORT]
        with Service(b.host, [*common, "--server", "--one-off", "--bind", b.address]) as server:
            try:
                b.host.run(["sh", "-c", _LISTENING, "sh", str(server.pid)], timeout=_SPARE_SECONDS)
            except CommandTimeoutError:
                raise LoadError(f"iperf3 did not start on {b.host.name}: {server.stop().text}") from None
            client = [*common, "--client", b.address, "--bind", a.address, *_options(load)]
            client += _buffer(a, b) if load.protocol == "udp" else []
            deadline = (load.seconds + load.omit) * 1.1 + _SPARE_SECONDS
            argv = ["sh", "-c", _CLIENT, "sh", *(_STOPPED if pace else []), *client]
            try:
                with a.host.start(argv).shown_as(a.host.name, client) as running:
                    pid = int(running.read_line(_SPARE_SECONDS))
                    if pace:
                        pace(pid, server.pid)
                    done = running.finish(_SPARE_SECONDS if pace else deadline, check=False)
            except CommandTimeoutError:
                raise LoadError(f"iperf3 hung for {deadline:.0f} s: the path stopped carrying it.") from None
            server_stat = b.host.run(["cat", f"/proc/{server.pid}/stat"], timeout=30, check=False).text
        client_stat, _, report = done.text.partition("\n")
        keep("iperf3.json", report.encode())
        if not report.strip():
            raise LoadError(f"iperf3 failed: {done.stderr.decode(errors='replace').strip():.300}")
        busy = cpu_seconds(client_stat), cpu_seconds(server_stat)
        return [replace(flow, busy=busy) for flow in iperf3_json.read(report)[0]]


def _options(load: Load) -> list[str]:
    options = ["--time", str(load.seconds), "--parallel", str(load.streams), "--connect-timeout", "10000"]
    options += ["--get-server-output", "--repeating-payload"]
    options += ["--udp"] if load.protocol == "udp" else []
    if "reverse" in load.directions:
        options.append("--bidir" if "forward" in load.directions else "--reverse")
    valued = {
        "--bitrate": load.offered and round(load.offered / load.streams),
        "--length": load.datagram or _block(load),
        "--omit": load.omit,
        "--set-mss": load.mss,
        "--tos": load.tos,
        "--congestion": load.congestion,
    }
    return options + [word for option, value in valued.items() if value for word in (option, str(value))]


def _block(load: Load) -> int | None:
    """A millisecond's worth. The receiver counts whole blocks, and its own 128 KiB are 1% of a second at
    100 Mbit/s."""
    rate = min(filter(None, [load.line_rate, load.offered]), default=None)
    return min(max(round(rate / 8000), 2 << 10), 128 << 10) if rate else None


def _buffer(*ends: Endpoint) -> list[str]:
    """The largest socket buffer that both allow, lest a receiver's pause be taken for the tunnel's loss."""
    limits = ["cat", "/proc/sys/net/core/rmem_max", "/proc/sys/net/core/wmem_max"]
    with contextlib.suppress(CommandError):  # Older kernels do not show the limits inside a namespace.
        sizes = [int(size) for end in ends for size in end.host.run(limits, timeout=10).text.split()]
        return ["--window", str(min(_UDP_BUFFER, *sizes))]
    return []
