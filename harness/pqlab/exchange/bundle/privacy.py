"""Takes user names, host names, addresses and absolute paths out of what a run recorded.

A name is learnt where its place shows what it is, such as `user@host` or iperf3's `system_info`, and is then
replaced wherever it stands. One name always gets the same stand-in, so what belonged together still does.
"""

import functools
import getpass
import ipaddress
import json
import re
import socket
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from pqlab.builds import libraries
from pqlab.builds.toolchain import VARIANT_NAMES
from pqlab.config import algorithms, library
from pqlab.config.lab import Lab
from pqlab.exchange.bundle import absolute_paths, patches
from pqlab.files import paths
from pqlab.ipsec.daemons import DAEMONS
from pqlab.model import metrics
from pqlab.model.records import RawOutput

_NAME = r"\w(?:[\w.-]{0,251}\w)?"
_LOGIN = re.compile(rf"(?<![\w.+-])(?P<user>\w[\w.+-]{{0,63}})@(?P<host>(?!git\+){_NAME})")
_DOMAINS = (
    "com|org|net|edu|gov|mil|io|dev|cloud|local|lan|home|corp|internal|localdomain|arpa|invalid|example|test"
)
# Each has the group `user` or `host`, or both.
_PLACES = (
    re.compile(
        rf"\b(?:Linux|Darwin|FreeBSD|CYGWIN\S*) (?!version |kernel )(?P<host>{_NAME}) \d+\.\d"
    ),  # uname -a
    re.compile(rf'"host_?name":\s*"(?P<host>{_NAME})'),
    re.compile(rf"\b[a-z]{{3,5}}://(?:(?P<user>[^/@:\s]{{1,64}})(?::[^/@\s]{{0,999}})?@)?(?P<host>{_NAME})"),
    re.compile(r"\b(?:github|gitlab|codeberg|bitbucket)\.\w+[/:](?P<user>[\w.-]+)/"),
    re.compile(r"(?:/homes?/|/[Uu]sers/|\\Users\\|(?<![\w.~-])~)(?P<user>[^\W\d][\w.-]*)"),
    re.compile(
        r"(?:resolve host(?:name)?|connect to host|[Cc]onnection to|log in to|Connecting to host|ssh-copy-id)"
        rf" (?!the |it\b)(?P<host>{_NAME})(?![\w.+-]*(?:@|://))"
    ),
    re.compile(rf"(?<![\w.-])(?P<host>(?:[\w-]{{1,63}}\.){{1,9}}(?:{_DOMAINS}))(?![\w-]|\.\w)", re.I),
)
# JSON's keys whose values begin with a host's name.
_HOST_KEYS = ("host_name", "hostname", "host", "local_host", "remote_host", "server", "ssh")
_ROLE = re.compile("all|(?:host|gateway) [AB]")  # which a result's param "host" names
_OUR_IDENTITIES = ".pqlab.invalid"  # in IKE
_PATH_KEYS = ("command", "folder", "source", "builds", "base", "new", "file", "path", "ssh_config")
_SUFFIX = re.compile(r"\.(?:toml|robot|json|csv|rsp|txt|log|xml|db|gz|pem|sh|py|so|a|c|cc|h|S)$")
# The second form is an interface's name, such as enx020000000001.
_MAC = r"(?<![\w:])(?:[0-9a-f]{2}:){5}[0-9a-f]{2}(?!\w|:\w)|(?<=\b(?:en|wl)x)[0-9a-f]{12}\b"
_IPV4 = r"(?<!\d)(?<!\d\.)(?:\d{1,3}\.){3}\d{1,3}(?!\d)"
_IPV6 = r"(?<!\w)(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4}(?!\w)"
_ADDRESSES = [re.compile(pattern, re.I) for pattern in (_MAC, _IPV4, _IPV6)]
_VERSION_KEYS = ("kernel", "version", "compiler", "driver_compiler", "linker")  # 5.15.167.4 is no address.
# These name no one, and mean something else in a run's record. They stay where they stand alone.
_COMMON = (
    "root user admin guest lab test build runner ci pi nvidia ubuntu debian linux git localhost local host"
    " gateway server client board bench paper unknown default namespaces simulation micro tunnel tunnels"
    " intel amd arm github gitlab www kat a b ssh sshd http https file port key source main"
    " cpu kernel link rate frame sign verify keygen encaps decaps tcp udp esp ike ppk all"
)


class Redactor:
    def __init__(self, builds: Iterable[str] = ()) -> None:
        """`builds` are the names of the runs' libraries and variants, which stand before an @ as users do."""
        self._builds = {f"{name.lower()}{suffix}" for name in builds for suffix in ("", ".toml")}
        self._kinds: dict[str, str] = {}  # by each name that is known, in lower case
        self._paths_with_blanks: set[str] = set()
        self._stand_ins: dict[tuple[str, str], str] = {}
        self._counts: Counter[str] = Counter()
        self._text = functools.cache(self._replace)

    def learn_this_machine(self, lab: Lab, names: Iterable[str] = ()) -> None:
        self._add("user", getpass.getuser())
        self._add("user", Path.home().name)
        self.learn({"folder": [str(Path.home()), str(Path.cwd()), str(paths.cache())]})
        self._add("host", socket.gethostname())
        self.learn([{"ssh": machine.ssh} for machine in lab.machine.values()])
        self.learn([testbed.model_dump(mode="json") for testbed in lab.testbed.values()])
        self._kinds |= {name.strip().lower(): "name" for name in names if name.strip()}

    def learn(self, value: Any) -> Any:
        """Everything must pass through here before anything is redacted. Returns it unchanged."""
        return _mapped(value, self._learn)

    def redact(self, value: Any) -> Any:
        """Of a text, or of anything that JSON holds."""
        return _mapped(value, self._text)

    def raw(self, raw: RawOutput, edit: Callable[[Any], Any]) -> RawOutput | None:
        """None for what is not text, such as a capture: there is no telling what is in it."""
        try:
            text = raw.content.decode("utf-8-sig")
        except UnicodeDecodeError:
            return None
        if "\0" in text:
            return None
        try:
            edited = json.dumps(edit(json.loads(text)))
        except (ValueError, RecursionError):
            edited = edit(text)
        return RawOutput(edit(raw.name), edited.encode())

    def _learn(self, text: str, key: str) -> str:
        for kind, name, _ in _placed(text, key, self._builds):
            self._add(kind, name)
        if key in _PATH_KEYS and (path := absolute_paths.whole(text)):
            self._paths_with_blanks |= {str(each) for each in (path, *Path(path).parents) if " " in str(each)}
        return text

    def _add(self, kind: str, name: str) -> None:
        name = name.lower()
        if _is_address(name):
            return
        for each in (name, name.partition(".")[0]) if kind == "host" else (name,):
            if each not in _vocabulary() and len(each) > 1 and not each.isdigit():
                self._kinds.setdefault(each, kind)

    @functools.cached_property
    def _known(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(self._kinds, key=len, reverse=True))) or "(?!)"
        return re.compile(rf"(?<![^\W_])(?:{names})(?![^\W_])", re.I)

    def _replace(self, text: str, key: str) -> str:
        text = patches.without_quoted_code(text)
        spans = absolute_paths.spans(text, self._paths_with_blanks)
        found = [(span, "path") for span in spans]
        found += [(span, kind) for kind, _, span in _placed(text, key, self._builds)]
        found += [(m.span(), self._kinds.get(m[0].lower(), "name")) for m in self._known.finditer(text)]
        for pattern in () if key in _VERSION_KEYS else _ADDRESSES:
            found += [(m.span(), "address") for m in pattern.finditer(text) if _is_address(m[0])]
        parts, done = [], 0
        for (start, end), kind in sorted(found, key=lambda each: (each[0][0], -each[0][1])):
            if end > done:
                parts += [text[done:start], self._stand_in(kind, text[max(start, done) : end])]
                done = end
        return "".join([*parts, text[done:]])

    def _stand_in(self, kind: str, name: str) -> str:
        if kind != "path":
            name = name.lower()
            kind = "address" if _is_address(name) else self._kinds.get(name, kind)
        if (kind, name) not in self._stand_ins:
            self._counts[kind] += 1
            suffix = "".join(_SUFFIX.findall(name)) if kind == "path" else ""
            self._stand_ins[kind, name] = f"{kind}-{self._counts[kind]}{suffix}"
        return self._stand_ins[kind, name]


def _placed(text: str, key: str, builds: set[str]) -> Iterator[tuple[str, str, tuple[int, int]]]:
    """The names that their place gives away, each with its kind and span."""
    matches = [match for pattern in _PLACES for match in pattern.finditer(text)]
    # `liboqs:avx2@main` and `pqclean@pinned:x` are builds.
    logins = _LOGIN.finditer(text) if "@" in text else ()
    no_users = _builds() if key in _HOST_KEYS else _builds() | builds
    matches += [match for match in logins if match["user"].lower() not in no_users]
    if key in _HOST_KEYS and not re.search("[@/]", text) and not _ROLE.fullmatch(text):
        matches += filter(None, [re.match(rf"(?P<host>{_NAME})", text)])
    for match in matches:
        for kind, name in match.groupdict().items():
            if name and not name.endswith(_OUR_IDENTITIES):
                yield kind, name, match.span(kind)


def _mapped(value: Any, edit: Callable[[str, str], str], key: str = "") -> Any:
    if isinstance(value, str):
        return edit(value, key)
    if isinstance(value, dict):
        return {edit(name, ""): _mapped(inner, edit, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [inner if isinstance(inner, int | float) else _mapped(inner, edit, key) for inner in value]
    return value


def _is_address(text: str) -> bool:
    try:
        return (
            bool(re.fullmatch(r"[0-9a-f]{2}(:?[0-9a-f]{2}){5}", text, re.I))
            or not ipaddress.ip_address(text).is_unspecified
        )
    except ValueError:
        return False


@functools.cache
def _builds() -> set[str]:
    own = [variant.name for name in library.shipped() for variant in libraries.recipe(name).own_variants]
    return {*library.shipped(), *own, *VARIANT_NAMES, *DAEMONS}


@functools.cache
def _vocabulary() -> set[str]:
    shipped = [
        path.stem for folder in ("platforms", "tunnels", "suites") for path in paths.shipped(folder).iterdir()
    ]
    words = [*algorithms.FAMILIES, *algorithms.STANDARD, *metrics.TABLE, *shipped, *_builds(), _COMMON]
    names = " ".join(words).lower()
    return {*names.split(), *re.split("[ -]", names)}
