"""Valid files of the tools that `pqlab import` reads, of any size. Each function returns the file's text."""

import json
from collections.abc import Callable
from dataclasses import dataclass

_RULE = "- " * 24 + "-"


@dataclass(frozen=True, kw_only=True)
class Trial:
    """An iperf3 trial, which either end can write down either way."""

    number: int = 0  # gives it its cookie and its ports
    megabits: float = 80  # that each stream sends
    seconds: int = 4
    streams: int = 1
    datagram: int | None = None  # None for TCP
    loss: float = 0
    omit: int = 0
    ways: tuple[str, ...] = ("forward",)
    title: str | None = "ppk"
    host: str = "left"
    server: str = "192.0.2.2"

    def bytes_of(self, role: str, seconds: int, streams: int) -> int:
        return round(
            self.megabits * 125_000 * seconds * streams * (1 - self.loss if role == "receiver" else 1)
        )

    def total(self, role: str, start: int, end: int, streams: int | None = None) -> dict:
        streams = streams or self.streams
        count, sent = (self.bytes_of(each, end - start, streams) for each in (role, "sender"))
        total = {"start": start, "end": end, "seconds": end - start, "bytes": count}
        total["bits_per_second"] = count * 8 / (end - start)
        if self.datagram:
            packets, lost = sent // self.datagram, (sent - count) // self.datagram
            total |= {"jitter_ms": 0.05, "lost_packets": lost, "packets": packets}
            total["lost_percent"] = 100 * lost / packets
        return total

    def sockets(self, end: str) -> list[dict]:
        found = []
        for stream in range(self.streams * len(self.ways)):
            client, server = ("192.0.2.1", 10_000 + (self.number * 16 + stream) % 50_000), (self.server, 5201)
            own, other = (client, server) if end == "client" else (server, client)
            names = ("local_host", "local_port", "remote_host", "remote_port")
            found.append(dict(zip(names, (*own, *other), strict=True)))
        return found

    def document(self, end: str = "client") -> dict:
        asked = {
            "protocol": "UDP" if self.datagram else "TCP",
            "num_streams": self.streams,
            "omit": self.omit,
        }
        asked |= {"blksize": self.datagram or 131072, "duration": self.seconds, "tos": 0, "target_bitrate": 0}
        asked |= {"reverse": int(self.ways == ("reverse",)), "bidir": int(len(self.ways) > 1)}
        start = {
            "connected": self.sockets(end),
            "version": "iperf 3.18",
            "system_info": f"Linux {self.host if end == 'client' else 'right'} 6.1.0 #1 SMP x86_64",
            "connecting_to" if end == "client" else "accepted_connection": {
                "host": self.server,
                "port": 5201,
            },
            "cookie": f"{self.number:036d}",
            "test_start": asked,
        }
        intervals: list[dict] = [{} for _ in range(self.seconds)]
        sums = {}
        for way, suffix in zip(self.ways, ("", "_bidir_reverse"), strict=False):
            own = _role(end, way)
            for second, interval in enumerate(intervals):
                interval[f"sum{suffix}"] = self.total(own, second, second + 1) | {"omitted": False}
            for role, name in (("sender", "sum_sent"), ("receiver", "sum_received")):
                total = self.total(role, 0, self.seconds)
                if end == "server" and role != own:  # A server is not told the client's counts.
                    total |= dict.fromkeys(total.keys() - {"start", "end", "seconds"}, 0)
                sums[name + suffix] = total
        return {"start": start, "intervals": intervals, "end": sums} | (
            {"title": self.title} if self.title else {}
        )

    def json(self, end: str = "client") -> str:
        return json.dumps(self.document(end), indent="\t") + "\n"

    def text(self, end: str = "client") -> str:
        if end == "client":
            lines = [f"Connecting to host {self.server}, port 5201"]
            lines += [f"Reverse mode, remote host {self.server} is sending"] * (self.ways == ("reverse",))
        else:
            lines = [
                "-" * 59,
                "Server listening on 5201",
                "-" * 59,
                "Accepted connection from 192.0.2.1, port 9999",
            ]
        for stream, socket in enumerate(self.sockets(end), start=5):
            lines.append("[{:3}] local {} port {} connected to {} port {}".format(stream, *socket.values()))
        header = f"[ ID]{'[Role]' * (len(self.ways) > 1)} Interval           Transfer     Bitrate         "
        only_sends = all(_role(end, way) == "sender" for way in self.ways)
        counts = "Jitter    Lost/Total Datagrams"
        first = ("Total Datagrams" if only_sends else counts) if self.datagram else "Retr  Cwnd" * only_sends
        lines.append(header + first)
        for second in [*range(-self.omit, 0), *range(self.seconds)]:
            span = (second + self.omit, second + self.omit + 1) if second < 0 else (second, second + 1)
            for way in self.ways:
                lines += self._rows(end, way, _role(end, way), span, "(omitted)" * (second < 0))
        lines += [_RULE, header + (counts if self.datagram else "Retr")]
        for way in self.ways:
            for role in ("sender", "receiver") if end == "client" else (_role(end, way),):
                lines += self._rows(end, way, role, (0, self.seconds), role)
        if end == "server":
            return "\n".join(lines) + "\n"
        return "".join(
            f"{self.title}:  {line}\n" if self.title else f"{line}\n" for line in [*lines, "", "iperf Done."]
        )

    def _rows(self, end: str, way: str, role: str, span: tuple[int, int], last: str) -> list[str]:
        lane = f"[{'TX' if _role(end, way) == 'sender' else 'RX'}-{end[0].upper()}]" * (len(self.ways) > 1)
        first = 5 + self.ways.index(way) * self.streams
        streams = [(f"{first + stream:3}", 1) for stream in range(self.streams)]
        rows = []
        for name, count in streams + [("SUM", self.streams)] * (self.streams > 1):
            total = self.total(role, *span, count)
            figures = (
                f"{_digits(total['bytes'], 1024)}Bytes  {_digits(total['bits_per_second'], 1000)}bits/sec"
            )
            if not self.datagram:
                more = "  0" * (role == "sender") + "    512 KBytes" * (role == "sender" != last)
            elif role == "sender" != last:
                more = str(total["packets"])
            else:
                more = "0.050 ms  {lost_packets}/{packets} ({lost_percent:.2g}%)".format(**total)
            rows.append(f"[{name}]{lane} {span[0]:6.2f}-{span[1]:<6.2f} sec  {figures}  {more}  {last}")
        return rows


def _role(end: str, way: str) -> str:
    return "sender" if (end == "client") == (way == "forward") else "receiver"


def _digits(value: float, step: int) -> str:
    power = next(power for power in range(4, -1, -1) if value >= step**power or not power)
    value /= step**power
    return f"{value:4.{2 if value < 9.995 else 1 if value < 99.95 else 0}f} {['', *'KMGT'][power]}"


def _trials(runs: int) -> list[Trial]:
    kinds = ({}, {"datagram": 1000, "loss": 0.02}, {"streams": 2}, {"ways": ("forward", "reverse")})
    return [Trial(number=n, megabits=80 + n % 97, **kinds[n % len(kinds)]) for n in range(runs)]


def iperf3_json(runs: int, end: str = "client") -> str:
    """As `--logfile` appends them. The other end's file has the same trials."""
    return "".join(trial.json(end) for trial in _trials(runs))


def iperf3_json_stream(runs: int, end: str = "client") -> str:
    lines = []
    for trial in _trials(runs):
        document = trial.document(end)
        events = [("start", document["start"]), *(("interval", each) for each in document["intervals"])]
        lines += [
            json.dumps({"event": name, "data": data}) for name, data in (*events, ("end", document["end"]))
        ]
    return "\n".join(lines) + "\n"


def iperf3_text(runs: int, end: str = "client") -> str:
    return "".join(trial.text(end) for trial in _trials(runs))


def liboqs_row(operation: str, microseconds: float, cycles: float | None = None) -> str:
    cycles = microseconds * 3000 if cycles is None else cycles
    cells = (round(3e6 / microseconds), "3.000", f"{microseconds:.3f}", "1.000", f"{cycles:.0f}", 900)
    return f"{operation:36} | " + " | ".join(f"{cell:>12}" for cell in cells) + "\n"


def liboqs_table(
    rows: str, target: str = "x86_64-Linux-6.1.0", version: str = "0.13.0", second: int = 0
) -> str:
    return (
        f"Configuration info\n==================\nTarget platform:  {target}\nOQS version:      {version}\n\n"
        f"Speed test\n==========\nStarted at 2026-01-05 10:00:{second:02}\n"
        "Operation | Iterations | Total time (s) | Time (us): mean | pop. stdev | "
        "CPU cycles: mean | pop. stdev\n"
        f"--------- | ---:| ---:| ---:| ---:| ---:| ---:\n{rows}Ended at 2026-01-05 10:01:00\n"
    )


def liboqs_speed(rows: int) -> str:
    """Each algorithm has three of the rows."""
    lines = []
    for row in range(rows):
        lines += [f"{f'KEM-{row // 3}':36} |  |  |  |  |  |  \n"] * (row % 3 == 0)
        lines.append(liboqs_row(("keygen", "encaps", "decaps")[row % 3], 20 + row % 89))
    return liboqs_table("".join(lines))


def openssl_speed(rows: int) -> str:
    """Half of the rows are ciphers, at two sizes, and half are KEMs."""
    lines = ["version: 3.5.1", "CPUINFO: OPENSSL_ia32cap=0x7ffaf3bfffebffff:0x29c67af"]
    lines.append("type             16 bytes   1024 bytes")
    lines += [f"cipher-{n:<6} {100_000 + n:11.2f}k {900_000 + n:11.2f}k" for n in range(rows // 2)]
    lines.append(f"{'':31}keygen    encaps    decaps keygens/s  encaps/s  decaps/s")
    for n in range(rows - rows // 2):
        rates = [20_000 + n % 1000, 40_000, 25_000]
        figures = [*(f"{1 / rate:8.6f}s" for rate in rates), *(f"{rate:9.1f}" for rate in rates)]
        lines.append(f"{f'KEM-{n}':>27} {' '.join(figures)}")
    return "\n".join(lines) + "\n"


def openssl_speed_multi(rows: int) -> str:
    """`-multi 2 -mr`, of ciphers."""
    lines = ["Forked child 0", "Forked child 1"]
    for child in range(2):
        lines.append(f"Got: +H:16:1024 from {child}")
        lines += [f"Got: +F:{n}:cipher-{n}:{1e8 + n:.2f}:{2e9:.2f} from {child}" for n in range(rows)]
    lines += [f"+F:{n}:cipher-{n}:{2 * (1e8 + n):.2f}:{4e9:.2f}" for n in range(rows)]
    return "\n".join(lines) + "\n"


def csv_of_samples(rows: int) -> str:
    """Five samples of each result, on two boards that only a column of the user's tells apart."""
    lines = ["board,subject,operation,metric,unit,value"]
    lines += [f"board-{n % 2},KEM-{n // 10},encaps,time,us,{20.25 + n % 7}" for n in range(rows)]
    return "\n".join(lines) + "\n"


def pqlab_json(rows: int) -> str:
    """What `export --format json` writes."""
    run = {"run_id": 1, "label": None, "started_at": "2026-01-05T10:00:00Z", "finished_at": None}
    run |= {"state": "complete", "command": ["pqlab", "bench"], "seed": 1, "version": "1.0"}
    result = {
        "kind": "micro",
        "platform": "local",
        "operation": "encaps",
        "metric": "cycles",
        "unit": "cycles",
    }
    result |= {"value": 200.0, "ci_low": 150.0, "ci_high": 250.0, "samples": [180.0, 200.0, 220.0]}
    results = [{**result, "subject": f"KEM-{n}"} for n in range(rows)]
    return json.dumps({"format": 1, "run": run, "results": results}, indent=1)


WRITERS: dict[str, Callable[[int], str]] = {
    writer.__name__: writer
    for writer in (
        *(iperf3_json, iperf3_json_stream, iperf3_text, liboqs_speed),
        *(openssl_speed, openssl_speed_multi, csv_of_samples, pqlab_json),
    )
}
