"""Which two results may share a ratio. Gates, histories and reports all ask here."""

from typing import Any

from pqlab.model import kinds, params
from pqlab.model.records import Result

ROLES = ("client", "server")
_OF_SEVERAL_VERSIONS = ("Kyber", "Dilithium")


def obstacle(one: Result, other: Result) -> str | None:
    """Why the two have no ratio, as a sentence. Bare results will do."""
    versions = version(one), version(other)
    if one.subject == other.subject and all(versions) and versions[0] != versions[1]:
        return f"One is {title(one)}, and the other {title(other)}: two versions are not one algorithm."
    if _is_in_cycles(one) and _is_in_cycles(other) and _kind_of_cycles(one) != _kind_of_cycles(other):
        return f"One is in {_kind_of_cycles(one)}, and the other in {_kind_of_cycles(other)}."
    are_roles = one.operation in ROLES and other.operation in ROLES
    if are_roles and ("sum_of" in one.params) != ("sum_of" in other.params):
        return "One was stored when client and server meant other operations than TLS and IKE give them."
    return None


def title(result: Result) -> str:
    """Its subject, with the version where the name leaves that open: `Kyber768 (round 3)`."""
    return titled(result.subject, version(result))


def titled(subject: str, version_name: str | None) -> str:
    return f"{subject} ({version_name})" if version_name else subject


def version(result: Result) -> str | None:
    """That of its algorithm, where the name leaves it open. Format 1 has it only among the details."""
    in_details = result.details.get("version") if result.subject.startswith(_OF_SEVERAL_VERSIONS) else None
    return result.params.get("version") or in_details


def is_sum(result: Result) -> bool:
    """Whether it adds up operations that are results of their own, as a role does."""
    return (result.operation in ROLES and kinds.of(result).is_of_operations) or "sum_of" in result.params


def work(result: Result) -> dict[str, Any]:
    """The params that say what was done. The others say by which build, or how it was timed."""
    return {key: value for key, value in result.params.items() if params.of(key).is_work}


def _is_in_cycles(result: Result) -> bool:
    return result.unit.startswith("cycles") and result.counter is not None


def _kind_of_cycles(result: Result) -> str:
    if result.counter != "tsc":
        return "core cycles"
    if result.params.get("core") == "alone":
        return "reference cycles (tsc)"
    return "reference cycles (tsc) with no check for a shared core"
