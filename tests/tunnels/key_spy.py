"""A Robot library that notes each key that a run uses, and each command that it starts."""

import json
import sys
from pathlib import Path

from pqlab.ipsec.daemons.strongswan import Vici
from pqlab.ipsec.keying import tls, tls_exchange
from pqlab.ipsec.trial.rotation import Rotator
from pqlab.keys import broker


def exit_after_three_rotations(rotator, *error, real=Rotator.__exit__):
    """For a short period. However few rotations a slow machine fits into the load, a test sees three."""
    is_quick = error[0] is None and rotator._keying.period and rotator._keying.period < 1
    while is_quick and rotator._thread.is_alive() and len(rotator._rotations) < 3:
        rotator._thread.join(0.01)
    real(rotator, *error)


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

    Rotator.__exit__ = exit_after_three_rotations
    secret = ("load-shared", "load-key")
    Vici.request = noting(Vici.request, lambda args, _: [args[2]["data"]] if args[1] in secret else [])
    for module in (broker, tls, tls_exchange):
        module.derive = noting(module.derive, lambda args, key: [key, *(p for p in args[1:] if len(p) >= 32)])
    sys.addaudithook(lambda event, args: note("started", args) if event == "subprocess.Popen" else None)
