import pytest

from pqlab.exchange import importing
from pqlab.exchange.importing.marking import ImportOptions
from pqlab.store import queries
from pqlab.store.database import Database


@pytest.fixture
def take(tmp_path):
    """Imports files, or one text, into a database of its own. Returns the results that are new."""
    numbers = iter(range(10**6))

    def run(*files, db=None, **options):
        number = next(numbers)
        if isinstance(files[0], str | bytes):
            content = files[0] if isinstance(files[0], bytes) else files[0].encode()
            files = [tmp_path / "theirs.txt"]
            files[0].write_bytes(content)
        db = db or tmp_path / f"{number}.db"
        outcome = importing.import_files(db, files, ImportOptions(**options))
        with Database(db) as database:
            runs = (queries.find_run(database, str(run_id)) for run_id in outcome.run_ids)
            return [result for each in runs for result in queries.load_run(database, each).results]

    return run


@pytest.fixture
def saved(tmp_path):
    """Writes texts under their names, given as `client_json=text`, and returns the paths."""

    def write(**texts):
        paths = [tmp_path / name.replace("_", ".") for name in texts]
        for path, text in zip(paths, texts.values(), strict=True):
            path.write_text(text)
        return paths

    return write


@pytest.fixture
def stored():
    """Every result in a database."""

    def results(db):
        with Database(db) as database:
            return [r for run in queries.runs(database) for r in queries.load_run(database, run).results]

    return results
