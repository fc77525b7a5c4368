"""A pair of swanctl.conf files as a user has them: for other addresses, and with more than pqlab needs."""

PSK = 'correct horse \\"battery\\" # staple'  # as the file spells it
PPK = "00c0ffee11c0ffee22c0ffee33c0ffee44c0ffee55c0ffee66c0ffee77c0ffee"
HYBRID, CLASSICAL = "aes256gcm16-prfsha384-x25519-ke1_mlkem768", "aes128-sha256-modp2048"

_MAIN = """# The tunnel to the other site.
defaults {{
    version = 2
    proposals = {proposals}
    local {{ auth = psk }}
    remote {{ auth = psk }}
}}
connections {{
    site : defaults {{
        local_addrs = 192.0.2.{own}
        remote_addrs = 192.0.2.{far}
        {ppk}
        children {{
            net {{
                local_ts = 10.{own}.0.0/16
                remote_ts = 10.{far}.0.0/16
                esp_proposals = aes128gcm16, aes256-sha256
                start_action = trap
                rekey_time = 1s
                if_id_out = 5
            }}
        }}
    }}
}}
include conf.d/*.conf
"""
_SECRETS = f"""secrets {{
    ike-site {{
        id-1 = 192.0.2.1
        id-2 = 192.0.2.2
        secret = "{PSK}"
    }}
    ppk-site {{
        id = first
        secret = 0x{PPK}
    }}
}}
"""


def write(folder, name, own, proposals=f"{HYBRID}, {CLASSICAL}", ppk="ppk_id = first"):
    path = folder / name / "swanctl.conf"
    (path.parent / "conf.d").mkdir(parents=True)
    (path.parent / "conf.d/secrets.conf").write_text(_SECRETS)
    path.write_text(_MAIN.format(own=own, far=3 - own, proposals=proposals, ppk=ppk))
    return path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
