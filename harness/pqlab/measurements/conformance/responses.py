"""Writes the response to an ACVP prompt, as a validation lab would submit it."""

import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from pqlab.files import outputs
from pqlab.model.records import Notice
from pqlab.model.words import joined
from pqlab.vectors.acvp_set import AcvpSet
from pqlab.vectors.fields import CaseId
from pqlab.vectors.questions import Answers

log = logging.getLogger(__name__)


def write(vectors: AcvpSet, answers: Mapping[CaseId, Answers], who: str, folder: Path) -> Iterator[Notice]:
    """`who` names the build and its platform."""
    prompt = vectors.prompt
    name = f"{prompt.header['algorithm']}-{prompt.header['mode']}-{prompt.sha256[:8]}"
    name = joined(name, prompt.part, sep="-")
    path = folder / (re.sub(r"[^\w.+-]+", "-", f"{name}.{who}")[:200] + ".response.json")
    outputs.write(path, prompt.response(answers))
    log.info("Wrote the response to %s: %s", prompt, path)
    if not vectors.answers and len(answers) < len(vectors.questions):
        yield Notice(
            f"{path} answers only {len(answers)} of the prompt's {len(vectors.questions)} cases."
            " The checks say why. Ask NIST's server only for what the library can do."
        )
