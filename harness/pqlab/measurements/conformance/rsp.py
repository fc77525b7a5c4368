"""Holds a build to each record of a user's KAT file."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pqlab.builds.driver import Case
from pqlab.builds.implementations import Implementation
from pqlab.conformance import kat, replay
from pqlab.conformance.replay import Replayed, Seed
from pqlab.conformance.tally import OWN_RANDOMNESS, Tally, difference, mismatch, resembles
from pqlab.model.errors import InputError
from pqlab.vectors.kat_file import KatFile
from pqlab.vectors.versions import Version

_MAY_HEDGE = ("ML-DSA", "Dilithium")


def check(implementation: Implementation, file: KatFile, version: Version | None) -> Tally:
    """A record is made again from its seed, and its own ciphertext or signature is opened."""
    if file.kind != implementation.kind:
        raise InputError(f"{file.name}: its records are a {file.kind}'s, and {file.algorithm} is none.")
    tally = Tally("kat", file.name, cases=hashlib.sha256(repr(file.records).encode()).hexdigest())
    seeds = [Seed(count, fields["seed"], fields.get("msg", b"")) for count, fields in file.records]
    replayed = kat.replayer(implementation).replay(seeds)
    layout = _layout(implementation, file.records[0][1])
    openings = implementation.ask_all([_opening(layout, fields) for _, fields in file.records])
    if implementation.family in _MAY_HEDGE and replayed[0].second.draws:
        deterministic = _signed_deterministically(implementation, replayed)
        replayed = max(replayed, deterministic, key=lambda records: _matches(records, layout, file))
    is_replayed = _matches(replayed, layout, file)
    why_not = None if is_replayed else _why_not_replayed(implementation, replayed[0], file)
    for (count, fields), record, opened in zip(file.records, replayed, openings, strict=True):
        where = f"{file.name}, count {count}"
        opening_fault = mismatch(opened, {"shared_secret": fields["ss"]} if "ss" in fields else {})
        if not why_not:
            tally.judge(where, record.second, _fault(record, layout, fields) or opening_fault)
        elif opening_fault:
            tally.count(where, opening_fault)
        else:
            tally.skipped[why_not] += 1
    if tally.failures and file.version and not file.version.is_like(version):
        its_version = version or "no known version"
        tally.failures[0] += f" (the file is of {file.version}, and the build is {its_version})"
    return tally


def _signed_deterministically(implementation: Implementation, records: Sequence[Replayed]) -> list[Replayed]:
    """The records again, with the randomness that makes a hedged signer give the deterministic signature."""

    def case(record: Replayed) -> Case:
        key, message = record.keygen.outputs.get("secret_key", b""), record.seed.message
        random = bytes(32)  # FIPS 204, algorithm 2, line 5
        if record.second.draws == [64]:  # Version 3.1 draws rho' itself, in place of H(K ‖ H(tr ‖ M)).
            mu = hashlib.shake_256(key[64:96] + message).digest(64)
            random = hashlib.shake_256(key[32:64] + mu).digest(64)
        return Case("sign", {"secret_key": key, "message": message, "random": random})

    answers = implementation.ask_all(list(map(case, records)))
    return [
        replace(record, second=answer) if record.second.status == "ok" else record
        for record, answer in zip(records, answers, strict=True)
    ]


def _why_not_replayed(implementation: Implementation, first: Replayed, file: KatFile) -> str | None:
    """Why a sound library might make none of the records again. Then it can only open them."""
    has_its_keys = first.keygen.outputs.get("secret_key") == file.records[0][1]["sk"]
    drew_nothing = first.second.status == "ok" and not first.second.draws
    if implementation.family in _MAY_HEDGE and has_its_keys and drew_nothing:
        return "the library cannot be made to hedge its signatures as the file does"
    public_key = first.keygen.outputs.get("public_key", b"")
    if first.second.draws and resembles(public_key, file.records[0][1]["pk"]):
        return None
    return OWN_RANDOMNESS if kat.is_unreplayable(implementation, first) else None


def _matches(records: Sequence[Replayed], layout: str, file: KatFile) -> int:
    pairs = zip(records, file.records, strict=True)
    return sum(not _fault(record, layout, fields) for record, (_, fields) in pairs)


def _layout(implementation: Implementation, fields: Mapping[str, bytes]) -> str:
    first, *others = replay.layouts(implementation)
    return others[0] if others and not fields.get("sm", b"").endswith(fields.get("msg", b"")) else first


def _opening(layout: str, fields: Mapping[str, bytes]) -> Case:
    if "ct" in fields:
        return Case("decaps", {"secret_key": fields["sk"], "ciphertext": fields["ct"]})
    signature = replay.split(layout, fields["sm"], len(fields["msg"]))
    return Case("verify", {"public_key": fields["pk"], "message": fields["msg"], "signature": signature})


def _fault(record: Replayed, layout: str, fields: Mapping[str, bytes]) -> str | None:
    if record.second.status != "ok":
        return mismatch(record.second, {})
    faults = (difference(name, value, fields[name]) for name, value in record.fields(layout).items())
    return next(filter(None, faults), None)
