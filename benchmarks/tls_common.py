"""What the benchmarks of TLS share."""

import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

import pqlab
from pqlab.measurements.tls import chains, registry


def measure(**options: object) -> list[pqlab.ResultRow]:
    """The ok results of one run of `pqlab tls`."""
    with tempfile.TemporaryDirectory() as folder:
        done = pqlab.measure("tls", db=Path(folder, "results.db"), peer="none", **options)
    if done.problems:
        raise SystemExit("\n".join(done.problems))
    return [row for row in done.results if row["status"] == "ok"]


def write_chain(algorithm: str, folder: Path) -> list[Path]:
    """The chain that `measure` uses in this process. Its key is thrown away with the folder."""
    chain = chains.generate(algorithm)
    certificates = {"leaf": chain.sent[0], "intermediate": chain.sent[1], "root": chain.root}
    contents = {name: each.public_bytes(Encoding.PEM) for name, each in certificates.items()}
    contents["key"] = chain.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    for name, content in contents.items():
        (folder / f"{name}.pem").write_bytes(content)
    return [folder / f"{name}.pem" for name in contents]


def handshake_options(group: str, algorithm: str) -> list[str]:
    """For `openssl s_server` and `s_client`: the handshake that pqlab makes."""
    options = ["-tls1_3", "-ciphersuites", "TLS_AES_256_GCM_SHA384", "-groups", registry.GROUPS[group].name]
    return [*options, "-sigalgs", registry.SCHEMES[algorithm].name]


def server_command(address: str, folder: object, group: str, algorithm: str) -> list[str]:
    files = [
        "-cert",
        f"{folder}/leaf.pem",
        "-cert_chain",
        f"{folder}/intermediate.pem",
        "-key",
        f"{folder}/key.pem",
    ]
    return [
        "s_server",
        "-accept",
        address,
        "-www",
        "-num_tickets",
        "0",
        *files,
        *handshake_options(group, algorithm),
    ]
