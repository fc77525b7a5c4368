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
