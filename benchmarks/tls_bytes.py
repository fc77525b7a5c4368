"""Holds the bytes of `pqlab tls` to a capture of `openssl s_client` against `s_server`. It needs root.

    python3 run.py benchmarks/tls_bytes.py

The two programs are those of the testbeds' Debian root (OpenSSL 3.5), at the two ends of the testbed
`namespaces`. They get pqlab's chain, group, signature scheme and cipher suite.
"""

import argparse
import itertools
import re
import tempfile
from pathlib import Path

from common import conclude
from pqlab.hosts.service import Service
from pqlab.ipsec.testbeds.base import Topology
from pqlab.ipsec.testbeds.namespaces import Namespaces
from pqlab.measurements.tls.chains import SERVER_NAME
from tls_common import handshake_options, measure, server_command, write_chain

PORT, TOLERANCE = 4433, 0.02
UNCOMPRESSED = ["-no_tx_cert_comp", "-no_rx_cert_comp"]


def captured_flights(topology: Topology, group: str, algorithm: str) -> list[int]:
    client, server = topology.gateways
    with tempfile.TemporaryDirectory() as folder:
        for path, node in itertools.product(write_chain(algorithm, Path(folder)), topology.gateways):
            node.tools.copy(path, timeout=60)
    address = f"{server.addresses['ipv4']}:{PORT}"
    serve = ["openssl", *server_command(address, "/tmp", group, algorithm), *UNCOMPRESSED]
    connect = ["openssl", "s_client", "-connect", address, "-servername", SERVER_NAME, "-ign_eof"]
    connect += ["-CAfile", "/tmp/root.pem", "-verify_return_error", *handshake_options(group, algorithm)]
    watch = ["tcpdump", "-i", client.interface, "-Z", "root", "-nlS", "--immediate-mode", f"tcp port {PORT}"]
    with server.tools.start(serve) as serving, Service(client.tools, watch) as capture:
        while serving.read_line(60) != b"ACCEPT":
            pass
        capture.wait_for("listening on")
        # The client is killed, so that it sends no close_notify, which is no part of the handshake.
        said = client.tools.run(["timeout", "3", *connect, *UNCOMPRESSED, "-brief"], timeout=60, check=False)
        packets = capture.stop().text
    if b"Verification: OK" not in said.stderr:
        raise SystemExit(said.stderr.decode())
    # A segment that is sent again has the same sequence numbers, and counts once.
    segments = dict.fromkeys(re.findall(r"IP (\S+) > .* seq (\d+):(\d+),", packets))
    by_sender = itertools.groupby(segments, lambda segment: segment[0])
    flights = [sum(int(end) - int(start) for _, start, end in flight) for _, flight in by_sender]
    return flights[:3]  # The fourth is the server's alert, when the client has gone.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", default="X25519,X25519MLKEM768,ML-KEM-1024")
    parser.add_argument("--certificates", default="ECDSA-P256,RSA-2048,ML-DSA-65")
    args = parser.parse_args()
    rows = measure(groups=args.groups, certificates=args.certificates, count=1, counter="clock")
    targets = {}
    with Namespaces().open() as topology:
        for row in rows:
            if (row["operation"], row["metric"]) != ("handshake", "bytes"):
                continue
            group, algorithm = row["subject"], row["params"]["certificate"]
            flights = captured_flights(topology, group, algorithm)
            gap = row["value"] / sum(flights) - 1
            said = (
                f"pqlab {row['value']:,.0f} B, captured {' + '.join(map(str, flights))} = {sum(flights):,} B"
            )
            targets[f"{group} with {algorithm}: {said} ({gap:+.2%})"] = abs(gap) <= TOLERANCE
    conclude(targets)


if __name__ == "__main__":
    main()
