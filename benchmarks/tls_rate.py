"""Holds the client's rate of `pqlab tls` to that of `openssl s_time`, in the same library, in alternation.

    python3 run.py benchmarks/tls_rate.py

Both use this machine's own OpenSSL, and talk to nothing but 127.0.0.1. s_time divides its connections by
its own user time, so its figure stands beside the handshakes that a client's core does in a second.
"""

import argparse
import re
import socket
import statistics
import tempfile
from pathlib import Path

from common import conclude, describe_machine
from pqlab.builds import packages
from pqlab.hosts.local import LocalHost
from pqlab.measurements.tls import registry
from tls_common import measure, server_command, write_chain

TOLERANCE = 0.1
# s_time has no option for these.
CONFIG = """openssl_conf = start
[start]
ssl_conf = ssl
[ssl]
system_default = tls
[tls]
Groups = {group}
SignatureAlgorithms = {scheme}
"""


def s_time(group: str, algorithm: str, seconds: int) -> float:
    """Connections in a second of the client's user time."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as folder:
        write_chain(algorithm, Path(folder))
        config = Path(folder, "openssl.cnf")
        config.write_text(
            CONFIG.format(group=registry.GROUPS[group].name, scheme=registry.SCHEMES[algorithm].name)
        )
        command = ["openssl", "s_time", "-connect", address, "-new", "-time", str(seconds), "-tls1_3"]
        command += [
            "-ciphersuites",
            "TLS_AES_256_GCM_SHA384",
            "-verify",
            "2",
            "-CAfile",
            f"{folder}/root.pem",
        ]
        with LocalHost().start(["openssl", *server_command(address, folder, group, algorithm)]) as server:
            while server.read_line(60) != b"ACCEPT":
                pass
            said = LocalHost().run(command, env={"OPENSSL_CONF": str(config)}, timeout=seconds + 60).text
    return float(re.findall(r"([\d.]+) connections/user sec", said)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--group", default="X25519")
    parser.add_argument("--certificate", default="ECDSA-P256")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=int, default=3)
    args = parser.parse_args()
    packages.require({"openssl": "openssl"})
    print(describe_machine(), LocalHost().run(["openssl", "version"], timeout=60).text.strip(), sep="; ")
    ratios = []
    for _ in range(args.rounds):
        options = {"groups": args.group, "certificates": args.certificate, "builds": "openssl@system"}
        rows = measure(**options, time_limit=f"{args.seconds / 3}s", precision="2%")
        [ours] = (r["value"] for r in rows if (r["operation"], r["metric"]) == ("client", "handshake_rate"))
        theirs = s_time(args.group, args.certificate, args.seconds)
        print(f"pqlab {ours:,.0f} a second, s_time {theirs:,.0f}")
        ratios.append(ours / theirs)
    gap = statistics.median(ratios) - 1
    conclude({f"pqlab's rate is within {TOLERANCE:.0%} of s_time's: {gap:+.1%}": abs(gap) <= TOLERANCE})


if __name__ == "__main__":
    main()
