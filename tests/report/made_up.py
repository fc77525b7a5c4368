"""Made-up records, shaped like real ones, for the report's tests."""

import random
from dataclasses import replace

from pqlab.model.records import Check, Notice, Provenance, Result, Run, RunRecords, Sample

KEM, SIGNATURE = ("keygen", "encaps", "decaps"), ("keygen", "sign", "verify")
SENT = ("public_key_size", "ciphertext_size")
KAT = Check(name="kat", verdict="pass", passed=1, total=1, detail="the digest matches")
ESP = Check(name="esp-on-link", verdict="pass", passed=3, total=3)


def _valued(value, margin):
    samples = (Sample(value * (1 - margin / 4)), Sample(value), Sample(value * (1 + margin / 4)))
    bounds = {"ci_low": value * (1 - margin), "ci_high": value * (1 + margin)}
    return {"value": value, "samples": samples, "evidence": "full", **bounds}


def micro(subject="ML-KEM-768", operation="encaps", value=24_400.0, build="liboqs:avx2", margin=0.01, **more):
    library, variant = build.split(":")
    fields = {"kind": "micro", "platform": "local", "metric": "cycles", "unit": "cycles", "counter": "tsc"}
    fields |= {"library": library, "variant": variant, "build_id": f"id-{build}", "checks": (KAT,)}
    return Result(subject=subject, operation=operation, **fields | _valued(value, margin) | more)


def tunnel(subject="ppk", value=89.69e6, expected=89.75e6, margin=0.002, **more):
    fields = {"kind": "tunnel", "platform": "local", "operation": "tcp", "metric": "goodput", "unit": "bit/s"}
    fields |= {"testbed": "local", "data_plane": "libipsec", "generator": "iperf3", "bound": "link"}
    fields |= {"params": {"rate": 1e8}, "checks": (ESP,)}
    return Result(subject=subject, expected=expected, **fields | _valued(value, margin) | more)


def run(*records, run_id=1, label=None, state="complete"):
    """Records as the store gives them back."""
    results, checks = [], [record for record in records if isinstance(record, Check)]
    for number, result in enumerate((r for r in records if isinstance(r, Result)), start=run_id * 100_000):
        shared = {
            key: getattr(result, key) for key in ("platform", "subject", "library", "variant", "build_id")
        }
        own = tuple(replace(check, result_id=number, **shared) for check in result.checks)
        results.append(replace(result, result_id=number, run_id=run_id, checks=own))
        checks += own
    when = "2025-01-02T03:04:05Z"
    head = {"run_id": run_id, "label": label, "state": state, "started_at": when, "finished_at": when}
    return RunRecords(
        Run(**head, command=("pqlab", "run"), seed=7, version="0"),
        tuple(results),
        tuple(checks),
        tuple(record for record in records if isinstance(record, Provenance)),
        tuple(record for record in records if isinstance(record, Notice)),
    )


def night(platforms=3):
    """25 algorithms, 5 builds, several platforms, and one of everything else."""
    chance = random.Random(1)
    kems = [
        f"{name}{size}" for name in ("ML-KEM-", "Kyber", "HQC-", "FrodoKEM-") for size in (512, 768, 1024)
    ]
    signatures = [f"{name}{size}" for name in ("ML-DSA-", "Dilithium", "Falcon-") for size in (44, 65, 87)]
    signatures += ["SPHINCS+-SHAKE-128f-simple", "ECDSA-P256", "Ed25519", "RSA-3072"]
    builds = ("liboqs:avx2", "liboqs:portable", "pqclean:avx2", "pqclean:portable", "openssl:default")
    emulated = {"metric": "instructions", "unit": "instructions", "counter": "qemu", "origin": "emulated"}
    places = {
        "xeon": {"counter": "pmu"},
        "qemu-riscv64": {**emulated, "margin": 0},
        "jetson": {"metric": "time", "unit": "s", "counter": "clock", "evidence": "partial"},
    }
    records = []
    for platform, how in list(places.items())[:platforms]:
        records.append(
            Provenance("platform", platform, {"cpu": "Made up", "tools": {"cc": "12"}, "cores": [0, 1]})
        )
        for subject in kems + signatures:
            for operation in KEM if subject in kems else SIGNATURE:
                cost = 2e4 * chance.lognormvariate(1.5, 1.3) * (1e-9 if platform == "jetson" else 1)
                for index, build in enumerate(builds):
                    value = cost * (1 + index * chance.random())
                    records.append(micro(subject, operation, value, build, platform=platform, **how))
    extra = {"platform": "xeon", "counter": "pmu"}
    return run(
        *records,
        *(micro(operation=name, **extra) for name in ("client", "server", "encaps-prepared")),
        *(micro(metric=f"cycles_p{share}", **extra) for share in (50, 90, 99)),
        *(
            micro(metric=name, unit="B", value=1184, margin=0, **extra)
            for name in ("stack", "public_key_size")
        ),
        micro("Falcon-512", build="openssl:default", status="skipped", reason="OpenSSL has no Falcon."),
        micro("Kyber768", build="vendor:x", status="invalid", reason="The KAT digest differs.", checks=()),
        tunnel("plain", 94.15e6, 94.15e6, data_plane=None),
        tunnel("classical"),
        tunnel("nested", 84.94e6, 85.62e6, evidence="partial"),
        tunnel("ppk", operation="handshake", metric="time", unit="s", value=0.012, expected=None),
        Notice("The governor is powersave. Set it to performance."),
    )


def first_run():
    """What the suite `quick` gives to the answer."""
    time = {"metric": "time", "unit": "s", "counter": "clock", "build": "wolfssl:avx2"}
    size = {"unit": "B", "counter": None, "margin": 0, "build": "wolfssl:avx2"}
    found = []
    for name, operations, seconds, key, (metric, length) in [
        ("X25519", KEM, 40e-6, 32, ("ciphertext_size", 32)),
        ("ML-KEM-768", KEM, 10e-6, 1184, ("ciphertext_size", 1088)),
        ("ECDSA-P256", SIGNATURE, 40e-6, 65, ("signature_size", 71)),
        ("ML-DSA-65", SIGNATURE, 120e-6, 1952, ("signature_size", 3309)),
    ]:
        found += [micro(name, operation, seconds, **time) for operation in operations]
        found.append(micro(name, "keygen", key, metric="public_key_size", **size))
        found.append(micro(name, operations[1], length, metric=metric, **size))
    for group, certificate, seconds, length in [
        ("X25519", "ECDSA-P256", 200e-6, 1500),
        ("X25519MLKEM768", "ECDSA-P256", 240e-6, 3772),
        ("X25519MLKEM768", "ML-DSA-65", 500e-6, 17000),
    ]:
        tls = {"kind": "tls", "params": {"certificate": certificate, "handshake": "full"}}
        found.append(micro(group, "server", seconds, **time, **tls))
        found.append(micro(group, "handshake", length, metric="bytes", **size, **tls))
    ike = {"operation": "handshake", "expected": None, "params": {}, "generator": None, "bound": None}
    for name, seconds, length in [
        ("classical", 1e-3, 1174),
        ("ppk", 1.02e-3, 1211),
        ("hybrid", 1.4e-3, 3747),
    ]:
        found.append(tunnel(name, seconds, metric="responder_time", unit="s", margin=0.05, **ike))
        found.append(tunnel(name, length, metric="bytes", unit="B", margin=0, **ike))
    link = {"expected": 100e6, "details": {"link_rate": 110e6}}
    rates = {"plain": 105e6, "classical": 100e6, "ppk": 80e6}
    return [*found, *(tunnel(name, rate, **link) for name, rate in rates.items())]


LIBRARIES = ("aws-lc", "boringssl", "go", "libcrux", "liboqs", "openssl", "pqclean", "wolfssl")
PLATFORMS = ("xeon", "epyc", "graviton", "jetson", "pi5")


def rack():
    """Eight libraries on five platforms, with the checks of each."""
    chance, records = random.Random(2), []
    for slowness, platform in enumerate(PLATFORMS, 1):
        for library in LIBRARIES:
            build, pace = f"{library}:default", slowness * chance.uniform(1, 4)
            for subject, operations, cost in [("ML-KEM-768", KEM, 2e4), ("ML-DSA-65", SIGNATURE, 15e4)]:
                for operation in operations:
                    value = cost * pace * chance.uniform(1, 1.5)
                    records.append(micro(subject, operation, value, build, platform=platform, counter="pmu"))
                where = {"platform": platform, "library": library, "variant": "default", "subject": subject}
                records.append(replace(KAT, build_id=f"id-{build}", **where))
    return records


def sized(subject, cycles, size):
    """A point of "Speed against size"."""
    sizes = [micro(subject, value=size, margin=0, metric=name, unit="B") for name in SENT]
    return [*(micro(subject, operation, cycles) for operation in KEM), *sizes]
