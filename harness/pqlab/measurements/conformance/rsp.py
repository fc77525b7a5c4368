"""Holds a build to each record of a user's KAT file."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pqlab.builds.driver import Case
from pqlab.builds.implementations import Implementation
from pqlab.conformance import kat, replay
from pqlab.conformance.replay import Replayed, Seed
from pqlab.conformance.tally import OWN_RANDOMNESS, Tally, difference, mismatch, resembles
from pqlab.measurements.conformance import interfaces
from pqlab.measurements.conformance.interfaces import SigningInterface
from pqlab.model.errors import InputError
from pqlab.vectors.kat_file import KatFile
from pqlab.vectors.standards import NO_HEDGE
from pqlab.vectors.versions import Version

_MAY_HEDGE = ("ML-DSA", "Dilithium")


def check(implementation: Implementation, file: KatFile, version: Version | None) -> Tally:
    """A record is made again from its seed, and its own ciphertext or signature is opened."""
    if file.kind != implementation.kind:
        raise InputError(
            f"{file.name}: its records are for a {file.kind}, and {file.algorithm} is not a {file.kind}."
        )
    tally = Tally("kat", file.name, cases=_identity(file))
    tally.skipped.update([*file.unusable, *file.malformed])
    if not file.records:
        return tally
    interface = interfaces.of(file)
    if interface.needs and interface.needs[0] not in implementation.features:
        tally.skipped[f"{file.name} has {interface.name} signatures: {interface.needs[1]}"] += len(
            file.records
        )
        return tally
    if "context" not in implementation.features and not interface.needs:
        plain = [(count, fields) for count, fields in file.records if not fields.get("ctx")]
        tally.skipped.update(["the API takes no context string"] * (len(file.records) - len(plain)))
        if not plain:
            return tally
        file = replace(file, records=plain)
    seeds = [_seed(count, fields, interface) for count, fields in file.records]
    replayed = kat.replayer(implementation).replay(seeds)
    layout = _layout(implementation, file.records[0][1])
    openings = _open(implementation, layout, file, seeds)
    is_hedged = any("rnd" in fields for _, fields in file.records)
    if implementation.family in _MAY_HEDGE and replayed[0].second.draws and not is_hedged:
        deterministic = _signed_deterministically(implementation, replayed)
        replayed = max(replayed, deterministic, key=lambda records: _matches(records, layout, file))
    is_replayed = _matches(replayed, layout, file)
    why_not = None if is_replayed else _why_not_replayed(implementation, replayed[0], file)
    for (count, fields), record, opening_fault in zip(file.records, replayed, openings, strict=True):
        where = f"{file.name}, count {count}"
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


def _identity(file: KatFile) -> str:
    """Without the fields that earlier releases ignored, so that a pass ends the failure which that caused."""
    ignored = ("xi", "rnd", "ctx")
    records = [(n, {k: v for k, v in fields.items() if k not in ignored}) for n, fields in file.records]
    return hashlib.sha256(repr(records).encode()).hexdigest()


def _seed(count: int, fields: Mapping[str, bytes], interface: SigningInterface) -> Seed:
    random = None
    if "d" in fields:
        random = fields["d"] + fields["z"] + fields["m"]
    elif "rnd" in fields or "seed" not in fields:
        random = fields["xi"] + fields.get("rnd", NO_HEDGE)
    message = fields.get("msg", b"")
    return Seed(
        count, fields.get("seed", b""), message, random, interface.inputs(message, fields.get("ctx", b""))
    )


def _open(
    implementation: Implementation, layout: str, file: KatFile, seeds: Sequence[Seed]
) -> list[str | None]:
    """For each record, what is wrong with the build's use of the record's own ciphertexts or signature."""
    trials = [
        list(_openings(layout, fields, seed)) for (_, fields), seed in zip(file.records, seeds, strict=True)
    ]
    answers = iter(implementation.ask_all([case for own in trials for _, case, _ in own]))
    faults = []
    for own in trials:
        judged = [(what, next(answers), outputs) for what, _, outputs in own]
        found = ((what, mismatch(answer, outputs)) for what, answer, outputs in judged)
        faults.append(next((what + fault for what, fault in found if fault), None))
    return faults


def _signed_deterministically(implementation: Implementation, records: Sequence[Replayed]) -> list[Replayed]:
    """The records again, with the randomness that makes a hedged signer give the deterministic signature."""

    def case(record: Replayed) -> Case:
        key, message = record.keygen.outputs.get("secret_key", b""), record.seed.message
        random = NO_HEDGE
        if record.second.draws == [64]:  # Version 3.1 draws rho' itself, in place of H(K ‖ H(tr ‖ M)).
            mu = hashlib.shake_256(key[64:96] + message).digest(64)
            random = hashlib.shake_256(key[32:64] + mu).digest(64)
        return Case("sign", {"secret_key": key, **record.seed.signed, "random": random})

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


def _openings(
    layout: str, fields: Mapping[str, bytes], seed: Seed
) -> Iterator[tuple[str, Case, dict[str, bytes]]]:
    """Each case with the words that begin its fault, and the outputs that it must have."""
    for ciphertext, secret, words in (("ct", "ss", ""), ("ct_n", "ss_n", "for ct_n, ")):
        if ciphertext in fields:
            case = Case("decaps", {"secret_key": fields["sk"], "ciphertext": fields[ciphertext]})
            yield words, case, {"shared_secret": fields[secret]}
    if "sm" in fields:
        signature = replay.split(layout, fields["sm"], len(fields["msg"]))
        yield "", Case("verify", {"public_key": fields["pk"], "signature": signature, **seed.signed}), {}


def _fault(record: Replayed, layout: str, fields: Mapping[str, bytes]) -> str | None:
    if record.second.status != "ok":
        return mismatch(record.second, {})
    faults = (difference(name, value, fields[name]) for name, value in record.fields(layout).items())
    return next(filter(None, faults), None)
