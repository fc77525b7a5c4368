"""A pair of the user's swanctl.conf files, as one layer of a scenario. docs/own-ipsec.md is its reference."""

import ipaddress
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator
from typing_extensions import Self

from pqlab.config import files, reading, swanctl_syntax
from pqlab.config.swanctl_syntax import Settings, sections
from pqlab.config.validation import Model
from pqlab.model.errors import InputError, suggest
from pqlab.model.words import few

FILE = "swanctl.conf"
HOW = "Give the files of both ends, the initiator's first: pqlab tunnel left/swanctl.conf right/swanctl.conf"

# swanctl loads every file in these folders, beside its own.
_FOLDERS = (
    *("x509", "x509ca", "x509aa", "x509ac", "x509ocsp", "x509crl"),
    *("pubkey", "private", "rsa", "ecdsa", "pkcs8", "pkcs12"),
)
_NAME_FILES = ("certs", "cacerts", "pubkeys", "cacert", "file")
_OWN_ADDRESSES = ("local_addrs", "remote_addrs", "local_port", "remote_port", "vips", "pools", "mediation")
_OWN_ROUTING = r"if_id_.*|(set_)?mark_.*|interface|reqid|priority|policies|updown|hostaccess|label.*"
_OWN_TIMERS = r"(rekey|life|rand|reauth|over)_.*|inactivity|(start|close|dpd)_action"
_YES = ("yes", "true", "enabled", "1")


def _at_both_ends(given: Any) -> Any:
    return (given, given) if isinstance(given, str) else given


_Names = Annotated[tuple[str, str], BeforeValidator(_at_both_ends)]


class SwanctlFiles(Model):
    a: Path  # the initiator's
    b: Path
    connection: _Names | None = None  # where a file has several
    child: _Names | None = None

    def beside(self, file: Path) -> Self:
        """Its paths count from the folder of the file that names them."""
        paths = {end: file.parent / getattr(self, end).expanduser() for end in "ab"}
        return self.model_copy(update=paths)


@dataclass(frozen=True)
class SwanctlEnd:
    """The one connection and child of a file that are measured, with all the file's credentials."""

    path: Path
    connection: Settings = field(repr=False)
    child: Settings = field(repr=False)
    credentials: Settings = field(repr=False)  # the sections `secrets` and `authorities`
    files: Mapping[str, bytes] = field(repr=False)  # certificates and keys, by their place beside the file

    @property
    def names_a_ppk(self) -> bool:
        return "ppk_id" in self.connection or self.connection.get("ppk_required") in _YES

    @property
    def offers_ml_kem(self) -> bool:
        return "mlkem" in str(self.connection.get("proposals", "")).casefold()

    @property
    def offload(self) -> str | None:
        """The kind that it insists on."""
        asked = str(self.child.get("hw_offload", "")).casefold()
        return "packet" if asked == "packet" else "crypto" if asked in ("crypto", *_YES) else None

    def placed(self, name: str, outer: Sequence[str], inner: Sequence[str], folder: str) -> dict[str, bytes]:
        """The files that swanctl is to load from `folder`. Each pair of addresses has this end's first."""
        child = _without(self.child, f"{_OWN_ROUTING}|{_OWN_TIMERS}")
        child |= {"local_ts": inner[0], "remote_ts": inner[1], "rekey_time": "0"}
        connection = _without(self.connection, "|".join([*_OWN_ADDRESSES, _OWN_ROUTING, _OWN_TIMERS]))
        connection |= {"local_addrs": outer[0], "remote_addrs": outer[1], "rekey_time": "0"}
        connection |= {"mobike": "no", "unique": "never", "children": {name: child}}
        settings = _moved({"connections": {name: connection}, **self.credentials}, folder)
        return {**self.files, FILE: swanctl_syntax.written(settings).encode()}

    def without_secrets(self, text: str) -> str:
        for entry in sections(self.credentials, "secrets").values():
            values = [entry.get(key) for key in ("secret", "pin")] if isinstance(entry, dict) else [entry]
            for secret in filter(None, values):
                text = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "(secret)", text)
        return text


def is_such_a_file(path: Path) -> bool:
    """By its text, or else by its name: it may have nothing but includes."""
    if not path.is_file():
        return False
    text = reading.read_text(path, files.MAX_BYTES)
    if re.search(r"(?m)^[\t ]*(\[\[\s*)?layer\b", text):
        return False
    return path.suffix.casefold() == ".conf" or bool(re.search(r"(?im)^[\t ]*connections\s*\{", text))


def read_pair(given: SwanctlFiles) -> tuple[SwanctlEnd, SwanctlEnd]:
    connections, children = given.connection or (None, None), given.child or (None, None)
    a, b = map(_read, (given.a, given.b), connections, children)
    _keep_identity(a, b)
    _keep_identity(b, a)
    return a, b


def _read(path: Path, connection_name: str | None, child_name: str | None) -> SwanctlEnd:
    if re.search(r"(?m)^(conn|config)[\t ]+[\w%-]+[\t ]*$", reading.read_text(path, files.MAX_BYTES)):
        raise InputError(f"{path}: this is an ipsec.conf, and pqlab loads only a swanctl.conf.")
    settings = swanctl_syntax.read(path)
    whole = _chosen(path, "connection", sections(settings, "connections"), connection_name)
    child = _chosen(path, "child", sections(whole, "children"), child_name)
    _refuse_unmeasurable(path, whole, child)
    connection = {key: value for key, value in whole.items() if key.casefold() != "children"}
    credentials: Settings = {name: sections(settings, name) for name in ("secrets", "authorities")}
    found = [each for folder in _FOLDERS for each in sorted((path.parent / folder).glob("*"))]
    beside = {f"{each.parent.name}/{each.name}": each for each in found if each.is_file()}
    beside |= {f"root{name}": Path(name) for name in _absolute_paths({"": connection, **credentials})}
    contents = {place: _content(path, each) for place, each in beside.items()}
    return SwanctlEnd(path, connection, child, credentials, contents)


def _chosen(path: Path, what: str, among: Settings, name: str | None) -> Settings:
    known = {key: value for key, value in among.items() if isinstance(value, dict)}
    if not known:
        raise InputError(f"{path}: it has no {what}, so there is no tunnel to measure.")
    if name is None and len(known) > 1:
        raise InputError(
            f"{path}: it has more than one {what}: {few(list(known))}.",
            "Name one in a scenario file: [[layer]] "
            f'swanctl = {{ a = "FILE", b = "FILE", {what} = "{next(iter(known))}" }}',
        )
    if name is not None and name not in known:
        raise InputError(f'{path}: it has no {what} "{name}".', suggest(name, known))
    return known[name or next(iter(known))]


def _refuse_unmeasurable(path: Path, connection: Settings, child: Settings) -> None:
    mode = str(child.get("mode", "tunnel")).casefold()
    for is_asked, what in [
        (connection.get("version") == "1", "IKEv1"),
        (mode != "tunnel", "a mode other than tunnel"),
        ("ah_proposals" in child, "AH"),
        (str(child.get("ipcomp")).casefold() in _YES, "IPComp"),
    ]:
        if is_asked:
            raise InputError(
                f"{path}: it asks for {what}, and pqlab sets up only IKEv2 with ESP in tunnel mode.",
                "Bring the tunnel up yourself, and measure it with the scenario `existing`.",
            )


def _keep_identity(own: SwanctlEnd, peer: SwanctlEnd) -> None:
    """An end with no `id` and no certificate goes by its address. Secrets may name that, and we change it."""
    written = f"{own.connection.get('local_addrs', '')},{peer.connection.get('remote_addrs', '')}"
    address = next((word.strip() for word in written.split(",") if _is_address(word.strip())), None)
    for name, auth in own.connection.items():
        if address and isinstance(auth, dict) and name.casefold().startswith("local"):
            is_named = any(key.startswith(("id", "cert", "pubkeys")) for key in auth)
            auth |= {} if is_named else {"id": address}


def _is_address(word: str) -> bool:
    try:
        return not ipaddress.ip_address(word).is_unspecified
    except ValueError:
        return False


def _without(settings: Settings, keys: str) -> Settings:
    return {key: value for key, value in settings.items() if not re.fullmatch(keys, key)}


def _absolute_paths(settings: Settings) -> list[str]:
    found = []
    for key, value in settings.items():
        if isinstance(value, dict):
            found += _absolute_paths(value)
        elif key in _NAME_FILES:
            found += [word.strip() for word in value.split(",") if word.strip().startswith("/")]
    return found


def _moved(settings: Settings, folder: str) -> Settings:
    """The files that it names by absolute paths are copied under `folder`."""
    moved: Settings = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            moved[key] = _moved(value, folder)
        else:
            moved[key] = re.sub(r"(^|,) */", rf"\1{folder}/root/", value) if key in _NAME_FILES else value
    return moved


def _content(naming: Path, path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(files.MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{naming}: it needs {path}: {error.strerror}.") from None
    if len(content) > files.MAX_BYTES:
        raise InputError(f"{naming}: {path} is over the limit of {files.MAX_BYTES:,} bytes.")
    return content
