"""A user's own chain, key and root, as a chain that TLS can use."""

import hashlib
from pathlib import Path

from cryptography import x509

from pqlab.config import certificate_files
from pqlab.measurements.tls import registry
from pqlab.measurements.tls.chains import Chain, algorithm_of, der
from pqlab.model.errors import InputError


def load(chain_file: Path, key_file: Path | None, ca_file: Path | None) -> Chain:
    """The key and the root are by default in the chain's file."""
    try:
        own = certificate_files.read(chain_file, key_file or chain_file, ca_file or chain_file)
    except InputError as error:
        lacking = [flag for flag, given in (("--key", key_file), ("--ca", ca_file)) if not given]
        hint = f"With no {' and no '.join(lacking)}, pqlab looks in the chain's file." if lacking else None
        raise InputError(str(error), hint) from None
    leaf = own.chain[0]
    if (algorithm := algorithm_of(leaf)) not in registry.SCHEMES:
        problem = f"{chain_file}: the leaf's key is {algorithm}, which pqlab does not measure in TLS."
        raise InputError(problem, f"It takes {', '.join(registry.SCHEMES)}.")
    try:
        extensions = [extension.value for extension in leaf.extensions]
    except (ValueError, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
        raise InputError(f"{chain_file}: the leaf's extensions cannot be read.") from None
    names = []
    for extension in extensions:
        if isinstance(extension, x509.ExtendedKeyUsage) and x509.OID_SERVER_AUTH not in extension:
            raise InputError(f"{chain_file}: the leaf's extended key usage does not allow a TLS server.")
        if isinstance(extension, x509.SubjectAlternativeName):
            names = [name.replace("*", "www") for name in extension.get_values_for_type(x509.DNSName)]
    fingerprint = hashlib.sha256(b"".join(map(der, own.chain))).hexdigest()[:8]
    return Chain(
        key=own.key, sent=own.chain, root=own.root, name=next(iter(names), None), fingerprint=fingerprint
    )
