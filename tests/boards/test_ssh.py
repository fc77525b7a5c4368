import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import sshd
from pqlab.hosts.process import CommandError, CommandTimeoutError, HostLostError
from pqlab.hosts.ssh import open_ssh
from pqlab.model.errors import PqlabError

KINDS = {
    "root": (False, "root", False),
    "sudo": (False, sshd.USER, True),
    "busybox": (True, sshd.USER, False),
}


@pytest.fixture(scope="module", params=KINDS)
def board(request):
    busybox, user, sudo = KINDS[request.param]
    with sshd.serve(busybox=busybox) as server:
        yield server, server.settings(user, sudo=sudo)


@pytest.fixture
def host(board):
    server, settings = board
    with open_ssh("board", server.machine(**settings)) as opened:
        yield opened
    assert not list(server.folder.iterdir())


def is_there(host, pid):
    return not host.run(["test", "-e", f"/proc/{int(pid)}"], timeout=30, check=False).status


def test_words_stay_words(host):
    words = ["a b", "$(id)", "'\"", "*", "", "line\nline", "é"]
    assert host.run(["printf", "%s|", *words], timeout=30).text == "|".join(words) + "|"
    assert (
        host.run(["sh", "-c", 'echo "$X"; cat'], env={"X": "; id"}, stdin=b"\0", timeout=30).text
        == "; id\n\0"
    )


def test_it_is_root_only_where_asked(board, host):
    _, settings = board
    assert (host.run(["id", "-u"], timeout=30).text == "0\n") == (
        settings["sudo"] or "root@" in settings["ssh"]
    )


def test_failures_are_the_commands_own(host):
    assert host.run(["sh", "-c", "exit 255"], timeout=30, check=False).status == 255
    with pytest.raises(CommandError, match=r"board: `sh -c .*` was killed by signal 11"):
        host.run(["sh", "-c", "kill -SEGV $$"], timeout=30)
    with pytest.raises(CommandTimeoutError):
        host.run(["sleep", "1000"], timeout=0.2)


def test_closing_stops_a_command_that_ignores_signals_and_its_children(host, eventually):
    with host.start(["sh", "-c", "trap '' TERM HUP; sleep 1000 & echo $!; wait"]) as process:
        pid = process.read_line(30)
        assert is_there(host, pid)
    eventually(lambda: not is_there(host, pid))


@pytest.mark.parametrize("board", ["busybox"], indirect=True)
def test_more_commands_at_once_than_sshd_takes_on_one_connection(host):
    processes = [host.start(["cat"]) for _ in range(12)]
    for number, process in enumerate(processes):
        process.send(b"%d\n" % number)
        assert process.read_line(30) == b"%d" % number
    for process in processes:
        process.close()


def test_a_file_is_copied_once_by_its_hash(host, tmp_path):
    content = os.urandom(300_000)
    paths = []
    for folder, written in [("a", content), ("b", content), ("c", b"other")]:
        source = tmp_path / folder / "odd name's"
        source.parent.mkdir()
        source.write_bytes(written)
        there = host.copy(source, timeout=30)
        assert host.run(["cat", there], timeout=30).stdout == written
        paths.append((there, Path(there).stat().st_ino))
    assert paths[0] == paths[1] != paths[2]


@pytest.mark.parametrize("board", ["busybox"], indirect=True)
def test_a_kept_file_is_sent_again_only_if_damaged(board, tmp_path):
    server, settings = board
    source = tmp_path / "program"
    source.write_bytes(b"whole")

    def copy():
        with open_ssh("board", server.machine(**settings, keep_files=True)) as host:
            return Path(host.copy(source, timeout=30))

    first = copy().stat().st_mtime_ns
    assert copy().stat().st_mtime_ns == first
    copy().write_bytes(b"damaged")
    assert copy().read_bytes() == b"whole"


def test_what_is_long_unused_is_removed_and_nothing_else(tmp_path):
    with sshd.serve(busybox=True) as server:
        ours = [server.folder / "pqlab-work.abcdef", server.home / ".cache/pqlab/files/old"]
        others = [server.folder / "pqlab.backup", server.folder / "pqlab-work.in-use"]
        for folder in ours + others:
            folder.mkdir(parents=True)
        for folder in [*ours, others[0]]:
            os.utime(folder, (0, 0))
        (tmp_path / "new").write_text("new")
        with open_ssh("board", server.machine(keep_files=True)) as host:
            host.copy(tmp_path / "new", timeout=30)
        assert [folder.exists() for folder in ours + others] == [False, False, True, True]


def test_a_socket_is_reached(board, host):
    server, settings = board
    path = server.home / "a:socket"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        path.chmod(0o600 if settings["sudo"] else 0o666)
        listener.listen()

        def shout():
            with listener.accept()[0] as peer:
                peer.sendall(peer.recv(100).upper())

        threading.Thread(target=shout, daemon=True).start()
        with host.connect(str(path), timeout=30) as connection:
            connection.sendall(b"hello")
            assert connection.recv(100) == b"HELLO"
    with pytest.raises(PqlabError, match="no such socket"):
        host.connect("/nowhere", timeout=30)


def test_all_ends_with_a_killed_controller(board, host, eventually):
    _, settings = board
    script = f"""
from pqlab.config.lab import Machine
from pqlab.hosts.ssh import open_ssh
with open_ssh("board", Machine(**{settings!r})) as host:
    print(int(host.start(["sh", "-c", "echo $$; exec sleep 1000"]).read_line(30)), host.folder, flush=True)
    input()
"""
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=env, text=True, **pipes) as controller:
        pid, folder = controller.stdout.readline().split()
        assert is_there(host, pid)
        controller.kill()
    eventually(lambda: not is_there(host, pid) and not Path(folder).exists())


def test_a_cut_link_is_not_the_commands_fault_and_the_board_tidies_itself(eventually):
    with sshd.serve(busybox=True) as server:
        with open_ssh("board", server.machine(patience="1s")) as host:
            with host.start(["sh", "-c", "echo $$; exec sleep 1000"]) as process:
                pid = process.read_line(30)
                server.cut()
                with pytest.raises(HostLostError, match=r"board: the connection to .* was lost"):
                    process.read_line(600)
            with pytest.raises(HostLostError):
                host.run(["true"], timeout=30)
        eventually(lambda: not list(server.folder.iterdir()))
        server.mend()
        with open_ssh("board", server.machine()) as host:
            assert not is_there(host, pid)


@pytest.mark.parametrize("known", ["none", "another"])
def test_a_host_key_that_is_not_known_is_refused(known):
    with sshd.serve() as server:
        known_hosts = server.config.with_name("known_hosts")
        text = (
            "" if known == "none" else f"{server.address} {server.config.with_name('user.pub').read_text()}"
        )
        known_hosts.write_text(text)
        with pytest.raises(HostLostError, match="Check its host key"), open_ssh("board", server.machine()):
            pass
        assert known_hosts.read_text() == text
