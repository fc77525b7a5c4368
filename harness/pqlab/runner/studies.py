"""Adds a study to a run: its file, and the paper's figures."""

from pathlib import Path

from pqlab.analysis import studies
from pqlab.config import files, study
from pqlab.model.records import Provenance
from pqlab.runner.session import Session


def review(session: Session, path: Path) -> studies.Review:
    """The run keeps the file, so that its verdicts do not change when the file does."""
    loaded, title = study.load(path), study.JOB + path.stem
    if not session.records().facts("job", title):
        table = files.read_table(path)
        session.record([*studies.published(path.stem, loaded), Provenance("job", title, table)])
    return next(each for each in studies.reviews(session.records()) if each.name == path.stem)
