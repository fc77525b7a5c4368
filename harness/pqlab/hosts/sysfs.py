"""Reads many small files of a host, such as those of /sys and /proc, in one round trip."""

import re
from fnmatch import fnmatchcase

from pqlab.hosts.base import Host

# Unquoted, the arguments are taken as globs, and with no IFS as nothing else.
_READ = "IFS=; head -n 100000 /dev/null /dev/null $@"
_SECONDS = 60


class Files(dict[str, str]):
    """Their text by path. One that is absent, empty or forbidden is left out."""

    def matching(self, pattern: str) -> dict[str, str]:
        return {path: text for path, text in self.items() if fnmatchcase(path, pattern)}

    def beside(self, path: str, name: str) -> str:
        return self.get(sibling(path, name), "")


def sibling(path: str, name: str) -> str:
    return f"{path.rpartition('/')[0]}/{name}"


def read(host: Host, *patterns: str) -> Files:
    output = host.run(["sh", "-c", _READ, "sh", *patterns], timeout=_SECONDS, check=False).text
    _, *parts = re.split(r"^==> (.*) <==$", output.replace("\0", " "), flags=re.MULTILINE)
    texts = zip(parts[::2], map(str.strip, parts[1::2]), strict=True)
    return Files({path: text for path, text in texts if text})
