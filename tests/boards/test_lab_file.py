import pytest

from pqlab.builds import cores
from pqlab.builds.platform import Platform
from pqlab.config import lab, profile
from pqlab.files import paths
from pqlab.hosts.sysfs import Files
from pqlab.microbench import platforms
from pqlab.model.errors import InputError


@pytest.fixture
def written(tmp_path, monkeypatch):
    def write(text):
        (tmp_path / "rack.toml").write_text(text)
        monkeypatch.setenv(lab.VARIABLE, str(tmp_path / "rack.toml"))

    return write


def test_the_example_rack_has_every_real_profile(written):
    written((paths.shipped("platforms") / "example/lab.toml").read_text())
    targets = [platforms.find(name, lab.find()) for name in lab.find().machine]
    assert {t.machine.profile for t in targets} == set(profile.shipped()) - {
        "local",
        "qemu-aarch64",
        "qemu-riscv64",
        "qemu-riscv64-vlen128",
    }
    assert all(target.machine.ssh.endswith(".invalid") for target in targets)
    assert set(platforms.find("xeon-a", lab.find()).locks) & set(
        platforms.find("bluefield-a", lab.find()).locks
    )
    assert not set(platforms.find("xeon-a", lab.find()).locks) & set(
        platforms.find("bluefield-b", lab.find()).locks
    )
    assert [target.name for target in platforms.resolve(["JETSON", "nano"], lab.find())] == ["nano"]
    with pytest.raises(InputError, match="Name one: xeon-a, xeon-b"):
        platforms.find("xeon", lab.find())


def test_one_machine_under_two_names_has_one_lock(written):
    written('[machine.a]\nssh = "me@Board.invalid"\n[machine.b]\nssh = "root@board.invalid"\n[machine.c]')
    a, b, c, local = (set(platforms.find(name, lab.find()).locks) for name in ("a", "b", "c", "local"))
    assert a & b and c & local and not a & c


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[machine.a]\nshh = "b.invalid"', 'rack.toml, machine, a: unknown key "shh". Did you mean "ssh"'),
        ('[machine.a]\nssh = "-oProxyCommand=true"', "is not a destination"),
        ('[machine.a]\nssh = "b.invalid -p 22"', "Options belong in your SSH config"),
        (
            '[machine.a]\nprofile = "jeston"',
            'machine, a, profile: unknown profile "jeston". Did you mean "jetson"',
        ),
        ('[machine.a]\nprofile = "qemu-riscv64"\nssh = "b.invalid"', "Take `ssh` out"),
        ('[machine."a/b"]', "a name has up to 64"),
        ("[machine.ab]", 'unknown platform "a". Did you mean "ab"'),
    ],
)
def test_a_mistake_is_named(written, text, message):
    written(text)
    with pytest.raises(InputError, match=message):
        platforms.find("a", lab.find())


def cpuinfo(*kinds):
    return "\n".join(f"processor\t: {number}\n{kind}\n" for number, kind in enumerate(kinds))


def test_the_fastest_of_unlike_cores_come_first():
    big, little = (
        f"Features\t: fp asimd\nCPU implementer\t: 0x41\nCPU part\t: {p}" for p in ("0xd08", "0xd03")
    )
    files = Files(
        {"/proc/cpuinfo": cpuinfo(little, big, big, little), "/proc/self/status": "Cpus_allowed_list:\t0-1,3"}
    )
    files |= {
        f"{cores.CPUS}/cpu{n}/cpu_capacity": size for n, size in enumerate(["400", "1024", "1024", "400"])
    }
    assert list(map(str, cores.clusters(files))) == ["Cortex-A72 (CPU 1)", "Cortex-A53 (CPU 0, 3)"]

    intel = "model name\t: Core\nflags\t\t: avx2"
    files = Files({"/proc/cpuinfo": cpuinfo(intel, intel, intel), "/sys/devices/cpu_atom/cpus": "1-2"})
    assert list(map(str, cores.clusters(files))) == ["Core (CPU 0)", "Core, efficient core (CPU 1, 2)"]


def test_a_container_that_numbers_its_cores_afresh_is_pinned_to_one_that_it_has():
    files = Files({"/proc/cpuinfo": cpuinfo("model name: X"), "/proc/self/status": "Cpus_allowed_list: 6"})
    assert list(map(str, cores.clusters(files))) == ["X (CPU 6)"]


def test_vector_code_waits_for_the_user_to_give_the_vectors_length():
    [cluster] = cores.clusters(Files({"/proc/cpuinfo": cpuinfo("isa\t\t: rv64imafdcv_zba_zbb")}))

    def variants(*more):
        board = Platform(name="", host=None, architecture="riscv64", features=cluster.features.union(more))
        return [variant.name for variant in board.variants]

    assert variants() == ["vlen128", "zbb", "portable"]
    assert variants("zvl256b") == ["vlen256", "vlen128", "rvv", "zbb", "portable"]  # and never `keccak`


@pytest.mark.parametrize("hidden", ["", "avx512ifma", "vaes", "vpclmulqdq"])
def test_avx512_needs_all_that_the_libraries_ask_the_cpu_for(hidden):
    flags = "aes avx2 bmi1 bmi2 fma avx512f avx512vl avx512bw avx512dq avx512vbmi avx512_vbmi2"
    features = frozenset([*flags.split(), "avx512ifma", "vaes", "vpclmulqdq"]) - {hidden}
    machine = Platform(name="", host=None, architecture="x86_64", features=features)
    assert machine.variants[0].name == ("avx2" if hidden else "avx512")
