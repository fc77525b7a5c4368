"""Valid files of each tool's format, of any size. Each function writes about `rows` rows to its path."""

import json
from pathlib import Path

OPERATIONS = ("keygen", "encaps", "decaps")


def _written(path: Path, lines: list[str]) -> Path:
    path.write_text("\n".join(lines) + "\n")
    return path


def _nanoseconds(row: int) -> int:
    return 20_000 + row * 37 % 9_000


def _benchmark_rows(rows: int):
    """Three repetitions of each benchmark, and their statistics."""
    for family in range(max(rows // 6, 1)):
        name, time = f"BM_MlKem768_Encaps/{family}", _nanoseconds(family)
        for index in range(3):
            yield family, name, index, time - 100 + 100 * index
        yield from ((family, name, *each) for each in (("mean", time), ("stddev", 100), ("cv", 100 / time)))


def google_benchmark_json(path: Path, rows: int) -> Path:
    benchmarks = []
    for family, name, which, time in _benchmark_rows(rows):
        row = {"name": name, "run_name": name, "family_index": family, "repetitions": 3, "threads": 1}
        if isinstance(which, int):
            row |= {"run_type": "iteration", "repetition_index": which, "iterations": 5000}
        else:
            row |= {
                "name": f"{name}_{which}",
                "run_type": "aggregate",
                "aggregate_name": which,
                "iterations": 3,
            }
        benchmarks.append(row | {"real_time": time, "cpu_time": time, "time_unit": "ns", "CYCLES": 3 * time})
    context = {"date": "2026-03-02T09:00:00+00:00", "host_name": "rack1", "library_version": "v1.9.1"}
    return _written(path, [json.dumps({"context": context, "benchmarks": benchmarks}, indent=1)])


def google_benchmark_csv(path: Path, rows: int) -> Path:
    lines = [
        "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
        'error_occurred,error_message,"CYCLES"'
    ]
    for _, name, which, time in _benchmark_rows(rows):
        first = f'"{name}",5000' if isinstance(which, int) else f'"{name}_{which}",3'
        lines.append(f"{first},{time:g},{time:g},{'' if which == 'cv' else 'ns'},,,,,,{3 * time:g}")
    return _written(path, lines)


def pqm4_csv(path: Path, rows: int) -> Path:
    titles = ("Key Generation", "Encapsulation", "Decapsulation")
    sections = {
        "Speed": (
            [f"{title} [cycles] ({end})" for title in titles for end in ("mean", "min", "max")],
            lambda n: [30 * n, 29 * n, 31 * n] * 3,
        ),
        "Memory": ([f"{title} [bytes]" for title in titles], lambda n: [n // 4, n // 3, n // 2]),
        "Hashing": ([f"{title} [%]" for title in titles], lambda n: [n % 900 / 10, 61.5, 48.2]),
        "Size": (
            [f"{name} [bytes]" for name in (".text", ".data", ".bss", "Total")],
            lambda n: [n, 8, 4, n + 12],
        ),
    }
    table = []
    for title, (columns, figures) in sections.items():
        table += [
            [f"{title} Evaluation"],
            ["Key Encapsulation Schemes"],
            ["Scheme", "Implementation", *columns],
        ]
        scheme = "ml-kem-768 (10 executions)" if title == "Speed" else "ml-kem-768"
        table += [[scheme, f"m4f{row}", *figures(_nanoseconds(row))] for row in range(max(rows // 4, 1))]
    return _written(path, [",".join(map(str, cells + [""] * (11 - len(cells)))) for cells in table])


def pqc_leo_csv(path: Path, rows: int) -> Path:
    lines = [
        "Algorithm,Operation,Iterations,Total time (s),Time (us): mean,pop. stdev,CPU cycles: mean,pop. stdev"
    ]
    for row in range(rows):
        time = _nanoseconds(row)
        lines.append(
            f"KEM-{row // 3},{OPERATIONS[row % 3]},{3 * 10**9 // time},3.000,{time / 1000},0.5,{3 * time},99"
        )
    return _written(path, lines)


def supercop_data(path: Path, rows: int) -> Path:
    lines = []
    for primitive in range(max(rows // 13, 1)):
        said = [
            f"implementation crypto_kem/kem{primitive}/avx2 -",
            "publickeybytes 1184",
            "cpucycles_implementation amd64-pmc",
            "compiler gcc_-O3 12.2.0",
        ]
        for loop in range(3):
            for operation in ("keypair", "enc", "dec"):
                median = _nanoseconds(primitive) + loop
                timings = " ".join(str(median + step) for step in range(-15, 16))
                said.append(f"{operation}_cycles - {median} {timings}")
        lines += [
            f"20250415 rack1 amd64 20260302 crypto_kem kem{primitive}/timingleaks {each}" for each in said
        ]
    return _written(path, lines)


def _wolfssl(path: Path, lines: list[str]) -> Path:
    head = [" wolfSSL version 5.8.0", "wolfCrypt Benchmark (block bytes 1048576, min 1.0 sec each)"]
    return _written(path, [*head, *lines, "Benchmark complete"])


def wolfssl_text(path: Path, rows: int) -> Path:
    lines = ["AES-256-GCM-enc           2000 MiB took 1.000 seconds, 2000.000 MiB/s Cycles per byte =   1.43"]
    for row in range(rows - 1):
        time = _nanoseconds(row)
        lines.append(
            f"RSA    {1024 + row:5} public 50000 ops took {time / 20_000:.3f} sec, avg {time / 1e6:.3f} ms, "
            f"{1e9 / time:.3f} ops/sec, {150_000 * time} cycles {3 * time:10.1f} Cycles/op"
        )
    return _wolfssl(path, lines)


def wolfssl_csv(path: Path, rows: int) -> Path:
    lines = [
        "Symmetric Ciphers:",
        "",
        "Algorithm,MB/s,Cycles per byte,",
        "AES-256-GCM-enc,2000.000000,1.430511,",
    ]
    lines += ["", "Asymmetric Ciphers:", "", "Algorithm,key size,operation,avg ms,ops/sec,"]
    for row in range(rows - 1):
        lines.append(f"RSA,{1024 + row},public,{_nanoseconds(row) / 1e6:.3f},{1e9 / _nanoseconds(row):.3f},")
    return _wolfssl(path, lines)


def go_text(path: Path, rows: int) -> Path:
    lines = ["goos: linux", "goarch: amd64", "pkg: example.com/kem", "cpu: Acme 9000"]
    for row in range(rows):
        lines.append(
            f"BenchmarkMLKEM768/Encaps/n={row // 3}-8 \t   50000\t {_nanoseconds(row)} ns/op\t 1216 B/op"
        )
    return _written(path, [*lines, "PASS", f"ok  \texample.com/kem\t{2 * rows}.000s"])


WRITERS = (
    google_benchmark_json,
    google_benchmark_csv,
    pqm4_csv,
    pqc_leo_csv,
    supercop_data,
    wolfssl_text,
    wolfssl_csv,
    go_text,
)
