"""wolfSSL's TLS, which is compiled only when a handshake is asked for."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pqlab.builds.libraries.base import Compiled, Configuration

# wolfCrypt reads none of these, so its objects are those that `bench` has.
_MACROS = "HAVE_SNI HAVE_SESSION_TICKET WOLFSSL_TLS13_MIDDLEBOX_COMPAT"
_TLS = ("internal.c", "keys.c", "ssl.c", "tls.c", "tls13.c", "wolfio.c")
_MORE_OF_WOLFCRYPT = ("coding.c", "error.c", "kdf.c", "logging.c", "wc_encrypt.c", "pwdbased.c")


def with_tls(library: Any, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
    """`library` is the `Wolfssl` of recipe.py."""
    compiled: Compiled = library.compile(wanted, scratch, kept)
    defined = tuple(f"-D{macro}" for macro in _MACROS.split())
    of_tls = replace(wanted, settings=replace(wanted.settings, options=defined + wanted.settings.options))
    objects = library.objects(of_tls, [f"src/{name}" for name in _TLS])
    objects += library.objects(wanted, [f"wolfcrypt/src/{name}" for name in _MORE_OF_WOLFCRYPT])
    objects += library.wolfcrypt(wanted)
    return replace(compiled, objects=objects, adapter_flags=[*compiled.adapter_flags, *defined])
