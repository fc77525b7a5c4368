"""Every command, flag, keyword, argument, file key and view's column, one to a line."""

import tempfile
import typing
from pathlib import Path

import typer.main
from pydantic import BaseModel
from robot.libdocpkg import LibraryDocumentation

from pqlab.cli import app
from pqlab.config import claims, lab, library, profile, scenario, study
from pqlab.store.database import Database


def every():
    yield from _commands(typer.main.get_command(app), "pqlab")
    for keyword in LibraryDocumentation("pqlab.keywords").keywords:
        yield f"keyword {keyword.name}"
        yield from (f"keyword {keyword.name}: {name}" for name in _named(keyword))
    models = {"lab": lab.Lab, "profile": profile.Profile, "library": library.LibraryFile}
    models |= {"scenario": scenario.ScenarioFile, "claim": claims.Claim, "study": study.Study}
    for name, model in models.items():
        yield from _keys(model, f"key {name}")
    with tempfile.TemporaryDirectory() as folder, Database(Path(folder, "new.db"), create=True) as db:
        for view in ("results", "samples", "series", "checks"):
            for column in db.connection.execute(f"PRAGMA table_info({view})"):
                yield f"view {view}: {column['cid']} {column['name']}"


def _commands(group, words):
    for name in group.commands:
        _, command, _ = group.resolve_command(group.context_class(group), [name])
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield " ".join([words, name, *("ARG..." if each.nargs < 0 else "ARG" for each in arguments)])
        for option in (each for each in command.params if each not in arguments):
            value = "" if option.is_flag else " VALUE..." if option.multiple else " VALUE"
            yield from (f"{words} {name} {flag}{value}" for flag in (*option.opts, *option.secondary_opts))


def _named(keyword):
    return [argument.name for argument in keyword.args if argument.kind != argument.VAR_NAMED]


def _keys(annotation, path):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (inner := f"{path}.{field.alias or name}")
            yield from _keys(field.annotation, inner)
    for argument in typing.get_args(annotation):
        yield from _keys(argument, path)
