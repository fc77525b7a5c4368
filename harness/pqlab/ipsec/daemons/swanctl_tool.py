"""Has strongSwan's own tool load a user's files. They travel on standard input, and are gone afterwards."""

from pqlab.config import swanctl
from pqlab.hosts.base import Host
from pqlab.ipsec.daemons.base import Connection
from pqlab.model.errors import PqlabError

# For the kinds of credential and of authentication that pqlab's own scenarios do not use. None of them
# fetches anything, so revocation goes by the lists that are beside the file.
PLUGINS = "pkcs7 pkcs12 constraints revocation eap-identity eap-md5 eap-tls"

_FOLDER = "/run/pqlab-swanctl"
_SECONDS = 60
_WRITE = 'umask 077 && mkdir -p "${0%/*}" && cat > "$0"'
_LOAD = f"""
echo 'swanctl {{ load = random openssl pem pkcs1 pkcs7 pkcs8 pkcs12 x509 pubkey }}' > {_FOLDER}/tool.conf
STRONGSWAN_CONF={_FOLDER}/tool.conf swanctl --load-all --noprompt --file {_FOLDER}/{swanctl.FILE} --uri "$0"
status=$?
rm -rf {_FOLDER}
exit $status
"""


def load(tools: Host, socket: str, name: str, connection: Connection) -> None:
    """The file's connection and its child both get this name."""
    own, span, end = connection.swanctl, connection.span, connection.end
    assert own
    files = own.placed(name, span.outer.addresses(end), span.selectors(end), _FOLDER)
    for place, content in files.items():
        tools.run(["sh", "-c", _WRITE, f"{_FOLDER}/{place}"], stdin=content, timeout=_SECONDS, secret=True)
    done = tools.run(["sh", "-c", _LOAD, f"unix://{socket}"], timeout=_SECONDS, secret=True, check=False)
    if done.status:
        lines = own.without_secrets(done.stderr.decode(errors="replace")).splitlines()
        lines = [line for line in lines if not line.startswith("opening directory")]  # None is required.
        said = "; ".join(line for line in lines if "failed:" in line) or "; ".join(lines[-3:])
        cause = said.replace(f"{_FOLDER}/", "").replace(f"loading connection '{name}' failed: ", "")
        raise PqlabError(f"{own.path}: swanctl refused it on {tools.name}: {cause}.")
