from pathlib import Path

import public_names


def test_every_name_of_the_first_release_is_still_there():
    """The list was written by `public_names.every` in that release, and is never edited."""
    released = Path(__file__).with_name("first-release-names.txt").read_text().splitlines()
    assert len(released) > 400
    assert set(released) - set(public_names.every()) == set()
