"""AWS-LC's libssl, which is compiled only when a handshake is asked for."""

from dataclasses import replace
from pathlib import Path

from pqlab.builds.libraries.base import Compiled, Configuration, Library
from pqlab.builds.libraries.boringssl_family import BoringsslFamily

# No handshake over TCP needs these files, which are a fifth of the build.
_UNUSED = "bio_ssl|d1_pkt|dtls_method|handoff|ssl_decrepit|ssl_file|ssl_stat|ssl_text|ssl_transfer_asn1"


def with_tls(library: Library, wanted: Configuration, scratch: Path, kept: Path) -> Compiled:
    assert isinstance(library, BoringsslFamily)
    compiled = library.compile(wanted, scratch, kept)
    libssl = library.archive(wanted, rf"^ssl/(?!.*/({_UNUSED})\.)", "-DBUILD_LIBSSL=ON")
    return replace(compiled, objects=[str(libssl), *compiled.objects])
