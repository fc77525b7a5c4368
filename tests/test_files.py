"""Files as people save and paste them."""

import pytest

from pqlab.config import files
from pqlab.config.lab import Lab
from pqlab.files import paths
from pqlab.microbench import platforms
from pqlab.model.errors import InputError


def test_toml_that_was_pasted_from_a_web_page_is_read(tmp_path):
    original, pasted = paths.shipped("platforms") / "jetson.toml", tmp_path / "pasted.toml"
    pasted.write_text(original.read_text().replace(" ", "\N{NO-BREAK SPACE}"))
    assert files.read_table(pasted) == files.read_table(original)


@pytest.mark.parametrize("text", ["", "# To do\n"])
def test_an_empty_profile_does_not_stand_for_this_machine(tmp_path, text):
    (path := tmp_path / "board.toml").write_text(text)
    with pytest.raises(InputError, match=r"board\.toml: the file is empty"):
        platforms.find(str(path), Lab())
