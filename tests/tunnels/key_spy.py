"""A Robot library that notes each key that a run uses, and each command that it starts."""

import json
import sys
from pathlib import Path

from pqlab.ipsec.daemons.strongswan import Vici
from pqlab.ipsec.keying import tls, tls_exchange
from pqlab.keys import broker


def spy_into(folder):
    def note(name, value):
        with Path(folder, name).open("a") as file:
            print(json.dumps(value, default=str), file=file)

    def noting(function, keys_of):
        def spied(*args, **kwargs):
            result = function(*args, **kwargs)
            for key in keys_of(args, result):
                note("keys", key.hex())
            return result

        return spied

    secret = ("load-shared", "load-key")
    Vici.request = noting(Vici.request, lambda args, _: [args[2]["data"]] if args[1] in secret else [])
    for module in (broker, tls, tls_exchange):
        module.derive = noting(module.derive, lambda args, key: [key, *(p for p in args[1:] if len(p) >= 32)])
    sys.addaudithook(lambda event, args: note("started", args) if event == "subprocess.Popen" else None)
