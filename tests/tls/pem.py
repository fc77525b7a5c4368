"""A chain as a user's files."""

from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def pem(*certificates):
    return b"".join(each.public_bytes(Encoding.PEM) for each in certificates)


def key_pem(chain):
    return chain.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def write(folder, chain):
    """The paths, by the options that take them."""
    contents = {"chain": pem(*chain.sent), "key": key_pem(chain), "ca": pem(chain.root)}
    for name, content in contents.items():
        (folder / f"{name}.pem").write_bytes(content)
    return {name: folder / f"{name}.pem" for name in contents}
