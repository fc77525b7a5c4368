"""Writes commands.md and keywords.md from the code's own help: python3 run.py docs/references.py"""

import re
from pathlib import Path

import typer.main
from robot.libdocpkg import LibraryDocumentation

from pqlab.cli import app

NOTE = "Written by `python3 run.py docs/references.py`."


def commands() -> str:
    root = typer.main.get_command(app)
    parts = [f"# Commands\n\n{NOTE} The exit statuses are in [the database's page](database.md#exit-status)."]
    for name, command in _leaves(root):
        context = command.context_class(command, info_name=name)
        records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
        rows = [
            f"| `{_cell(written.partition(' <')[0])}` | {_cell(meaning)} |" for written, meaning in records
        ]
        parts += [f"## pqlab {name}", command.help]
        if rows:
            parts.append("\n".join(["| Argument | Meaning |", "|---|---|", *rows]))
    return "\n\n".join(parts) + "\n"


def _leaves(group, prefix=""):
    for name in group.commands:
        _, command, _ = group.resolve_command(group.context_class(group), [name])
        if hasattr(command, "commands"):
            yield from _leaves(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def keywords() -> str:
    library = LibraryDocumentation("pqlab.keywords")
    parts = [f"# Keywords\n\n{NOTE}", _markdown(library.doc)]
    for keyword in library.keywords:
        arguments = ", ".join(f"`{_argument(argument)}`" for argument in keyword.args if argument.name)
        parts += [f"## {keyword.name}", arguments, _markdown(keyword.doc)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _argument(argument) -> str:
    stars = {argument.VAR_POSITIONAL: "*", argument.VAR_NAMED: "**"}.get(argument.kind, "")
    default = "" if argument.default_repr is None else f"={argument.default_repr}"
    return f"{stars}{argument.name}{default}"


def _markdown(text: str) -> str:
    """From Robot's own markup, in which a row of an example starts with a bar."""
    return re.sub(r"^\| (.*) \|$", _example, text.replace("``", "`"), flags=re.MULTILINE)


def _example(row: re.Match[str]) -> str:
    return "    " + row[1].replace(" | ", "    ")


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


PAGES = {"commands.md": commands, "keywords.md": keywords}

if __name__ == "__main__":
    for name, write in PAGES.items():
        Path(__file__).with_name(name).write_text(write(), encoding="utf-8")
