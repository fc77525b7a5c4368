import base64
import contextlib
import functools
import time
from types import SimpleNamespace

import pytest

from pqlab.keys import certificates, etsi014, https, qkd_simulator
from pqlab.keys.base import KeySourceError
from pqlab.keys.https import Client, RefusedError, Request
from pqlab.keys.qkd_simulator import QkdLink
from pqlab.model.errors import InputError


def ask(link, end, method, body=None, caller=None):
    path = f"/api/v1/keys/sae-{'ba'[end]}/{method}"
    return link.answer(end, Request(path, body or {}, caller or f"sae-{'ab'[end]}"))


def status_of(call):
    with pytest.raises(RefusedError) as raised:
        call()
    return raised.value.status


def test_the_simulator_gives_keys_at_its_rate():
    now, given = [0.0], 0
    link = QkdLink(2560, lambda: now[0])
    for step in range(1281):
        now[0] = step / 128
        with contextlib.suppress(RefusedError):
            given += len(ask(link, 0, "enc_keys")["keys"])
    assert given == qkd_simulator.STORED_KEYS + 100
    assert status_of(lambda: ask(link, 0, "enc_keys")) == 503
    now[0] += 3600
    assert ask(link, 0, "status")["stored_key_count"] == qkd_simulator.STORED_KEYS


def test_a_key_goes_once_and_only_to_the_other_end():
    link = QkdLink(1)
    container = ask(link, 1, "enc_keys?number=1&size=128")
    (entry,) = container["keys"]
    assert len(base64.b64decode(entry["key"])) == 16
    fetch = f"dec_keys?key_ID={entry['key_ID']}"
    assert status_of(lambda: ask(link, 1, fetch)) == 400
    assert status_of(lambda: ask(link, 0, fetch, caller="sae-b")) == 401
    assert ask(link, 0, fetch) == container
    assert status_of(lambda: ask(link, 0, fetch)) == 400


def test_the_simulator_refuses_bad_requests(lasting):
    (url, _, context), _ = lasting.enter_context(qkd_simulator.run(1e6))
    client = lasting.enter_context(contextlib.closing(Client("it", url, context, 20)))
    for body in [{"size": 100}, {"number": 0}, {"number": "many"}, ["number"]]:
        assert status_of(functools.partial(client.call, "/api/v1/keys/sae-b/enc_keys", body)) == 400
    assert client.call("/api/v1/keys/sae-b/status")["slave_SAE_ID"] == "sae-b"


def test_the_client_waits_for_the_key_rate(source):
    started, keys = time.monotonic(), source("etsi014", key_rate="2560bit/s")
    for index in range(qkd_simulator.STORED_KEYS + 3):
        keys.key(index)
    assert time.monotonic() - started >= 0.3


def test_a_link_that_runs_dry(source, monkeypatch):
    slept = []
    monkeypatch.setattr(etsi014, "time", SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append))
    keys = source("etsi014", key_rate="0.001bit/s")
    with pytest.raises(KeySourceError, match=r"ran dry: key 4 did not come in 20.0 s.*503 too few keys"):
        for index in range(5):
            keys.key(index)


@pytest.fixture
def managers(tmp_path, lasting):
    """Serves a function as two key managers of the user's own. Returns a scenario's settings for them."""

    def serve(answer, name=certificates.LOOPBACK):
        authority, settings = certificates.issue("ca.invalid"), {}
        context = certificates.context(certificates.issue(name, authority), authority, server=True)
        for number, end in enumerate("ab"):
            identity = certificates.issue(f"sae-{end}", authority)
            url = lasting.enter_context(https.serve(context, functools.partial(answer, number)))
            settings[end] = {"url": url, "sae": f"sae-{end}"}
            pems = [authority.public_pem, identity.public_pem, identity.private_pem]
            for key, pem in zip(("ca", "certificate", "private_key"), pems, strict=True):
                settings[end][key] = tmp_path / f"{end}-{key}.pem"
                settings[end][key].write_bytes(pem)
        return settings

    return serve


def test_the_users_own_key_managers(source, managers):
    keys = source("etsi014", **managers(QkdLink(1).answer))
    pair = keys.key(0)
    assert (pair.a, keys.caveat) == (pair.b, "")


def test_a_certificate_for_another_name_needs_the_users_word(source, managers):
    settings = managers(QkdLink(1).answer, name="kme.invalid")
    with pytest.raises(KeySourceError, match="certificate verify failed"):
        source("etsi014", **settings).key(0)
    assert source("etsi014", **{end: s | {"check_hostname": False} for end, s in settings.items()}).key(0)


def test_an_empty_store_that_answers_400_is_waited_for(source, managers):
    link, empty = QkdLink(1), [True]

    def answer(end, request):
        if empty and request.path.endswith("status"):
            return {"stored_key_count": empty.pop() and 0}
        if empty:
            raise RefusedError(400, "no keys")
        return link.answer(end, request)

    assert source("etsi014", **managers(answer)).key(0)
    assert not empty


@pytest.mark.parametrize(
    ("container", "cause"),
    [
        ({"keys": []}, "something other than one key"),
        ({"keys": [{"key_ID": "1", "key": "secret!"}]}, "something other than one key"),
        ({"keys": [{"key_ID": "1", "key": "secret00"}]}, "a key of 48 bits, not 256"),
        ("secret", "something other than one key"),
    ],
)
def test_a_bad_answer_is_named_and_not_quoted(source, managers, container, cause):
    with pytest.raises(KeySourceError, match=cause) as raised:
        source("etsi014", **managers(lambda *_: container)).key(0)
    assert "secret" not in str(raised.value)


def test_the_wrong_identity_is_not_waited_out(source, managers):
    settings = managers(QkdLink(1).answer)
    settings["a"] |= {key: settings["b"][key] for key in ("certificate", "private_key")}
    with pytest.raises(KeySourceError, match=r"failed at key 0.*401"):
        source("etsi014", **settings).key(0)


def test_a_file_that_is_no_key(source, managers):
    settings = managers(QkdLink(1).answer)
    settings["b"]["private_key"].write_text("hello")
    with pytest.raises(InputError, match=r"b-private_key\.pem: these are not a certificate and its key"):
        source("etsi014", **settings)


@pytest.mark.parametrize(
    ("method", "status"), [("enc_keys", 404), ("dec_keys", 400), ("dec_keys", 401), ("dec_keys", 404)]
)
def test_a_key_that_is_not_there_yet_is_asked_for_again(source, managers, method, status):
    link, refusals = QkdLink(1), [status] * 3

    def answer(end, request):
        if refusals and request.path.endswith(method):
            raise RefusedError(refusals.pop(), "not found")
        return link.answer(end, request)

    pair = source("etsi014", **managers(answer)).key(0)
    assert (pair.a, refusals) == (pair.b, [])


def test_a_wrong_url_is_not_waited_out(source, managers):
    def answer(*_):
        raise RefusedError(404, "no such page")

    with pytest.raises(KeySourceError, match=r"failed at key 0.*404"):
        source("etsi014", **managers(answer)).key(0)


def test_the_wrong_identity_at_the_slave_is_not_waited_out(source, managers):
    settings = managers(QkdLink(1).answer)
    settings["b"] |= {key: settings["a"][key] for key in ("certificate", "private_key")}
    with pytest.raises(KeySourceError, match=r"failed at key 0.*401"):
        source("etsi014", **settings).key(0)
