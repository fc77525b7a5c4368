"""`openssl@system`: the libcrypto that a platform has installed."""

import hashlib
import json
import re
import subprocess
from pathlib import Path

import sshd
from pqlab.builds import build as builds
from pqlab.builds import implementations, platform, shared_objects, spec
from pqlab.builds.libraries import installed_openssl, starter

COSTS = "SELECT DISTINCT subject, status, evidence, reason FROM results WHERE metric IN ('cycles', 'time')"
CLAIM = """[[claim]]
name = "No slower"
of = { metric = "cycles", operation = "keygen" }
against = "baseline"
at_most = 5
"""


def installed():
    return Path(shared_objects.installed(platform.local(), "libcrypto.so.3").origin)


def test_this_machines_gives_what_it_has_and_says_why_not_the_rest(pqlab, query):
    done = pqlab("bench", "X25519", "ML-KEM-768", "--build", "openssl@system", "--count", 2, "--json")
    [facts] = [p["facts"] for p in json.loads(done.stdout)["provenance"] if p["scope"] == "build"]
    assert facts["loaded"]["libcrypto.so.3"] == hashlib.sha256(installed().read_bytes()).hexdigest()
    [asked] = re.findall(r'OPENSSL_VERSION_STR "(.*)"', Path("/usr/include/openssl/opensslv.h").read_text())
    assert facts["sources"][0]["version"] == asked and "-O" in facts["flags"]
    found = {row.pop("subject"): row for row in query(COSTS)}
    assert found["X25519"] == {"status": "ok", "evidence": "full", "reason": None}
    if re.match(r"3\.[0-4]\.", asked):
        assert found["ML-KEM-768"]["status"] == "skipped"
        assert found["ML-KEM-768"]["reason"] == f"this is OpenSSL {asked}, and ML-KEM-768 came in 3.5"
    else:
        assert found["ML-KEM-768"]["status"] == "ok"


def test_a_boards_own_is_measured_again_after_its_upgrade(pqlab, query, tmp_path):
    """In the board's mount namespace alone, other bytes take the place of this machine's file."""
    ours = installed().resolve()

    def night(server, release):
        theirs = tmp_path / release
        theirs.write_bytes(ours.read_bytes() + release.encode())
        server.enter("mount", "--bind", theirs, ours)
        done = pqlab("bench", "X25519", "--build", "openssl@system", "--platform", "board", "--count", 2)
        assert done.returncode == 0, done.stdout + done.stderr
        latest = query("SELECT build_id FROM results ORDER BY result_id DESC")[0]["build_id"]
        digest = hashlib.sha256(theirs.read_bytes()).hexdigest()
        assert builds.cached(latest).facts["loaded"]["libcrypto.so.3"] == digest
        return latest

    (tmp_path / "claim.toml").write_text(CLAIM)
    with sshd.serve(busybox=True) as server:
        (tmp_path / "lab.toml").write_text(server.table("board"))
        old, new = night(server, "first"), night(server, "second")
        done = pqlab("gate", "claim.toml")
    [ratio] = query("SELECT build_id, details FROM result WHERE metric = 'ratio'")
    assert (ratio["build_id"], json.loads(ratio["details"])["against_build_id"]) == (new, old), done.stdout


def test_a_library_file_names_a_libcrypto_of_its_own(tmp_path):
    (tmp_path / "libcrypto.so").write_bytes(installed().read_bytes())
    (tmp_path / "own.toml").write_text(starter.text(tmp_path / "libcrypto.so"))
    own = spec.parse(str(tmp_path / "own.toml")).on(platform.local()).library
    assert [source.facts["shared_library"] for source in own.sources][:1] == [str(tmp_path / "libcrypto.so")]


def test_a_provider_is_loaded_into_it(tmp_path):
    provider = Path(__file__).with_name("toy_provider.c")
    installed_openssl.headers()  # It installs them.
    end = "-DOSSL_DISPATCH_END={0, NULL}"  # which the headers of 3.0 lack
    subprocess.run(["gcc", "-shared", "-fPIC", "-w", end, provider, "-o", tmp_path / "toy.so"], check=True)
    text = starter.text(tmp_path / "toy.so").replace('"ML-KEM-768"', '"Toy"\nkind = "kem"')
    (tmp_path / "toy.toml").write_text(text)
    toy = implementations.resolve(spec.parse(f"{tmp_path}/toy.toml@system"), platform.local(), ["Toy"])["Toy"]
    with toy.driver:  # Its keygen calls getentropy().
        assert toy.ask("keygen", random=b"k" * 24).outputs["public_key"] == b"k" * 24
    assert {"libcrypto.so.3", "provider.so"} <= set(toy.build.facts["loaded"])
