"""Makes a command of each measurement, from the fields of its options."""

import inspect
import typing
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from pqlab import measurements
from pqlab.cli import options

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


class LazyCommands(TyperGroup):
    """A measurement's options are imported only when its command is called, so that `--help` is quick."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        return name, _command(name) if name in measurements.COMMANDS else command, rest


def list_in(app: typer.Typer) -> None:
    for name, measurement in measurements.COMMANDS.items():
        app.command(name, help=measurement.help)(lambda: None)


def _command(name: str) -> Any:
    from pqlab.cli import endings
    from pqlab.config import lab as lab_file

    model = measurements.planner(name).Options
    fields = sorted(model.model_fields, key=lambda field: field not in model.__annotations__)  # its own first
    ending = endings.OWN.get(name, endings.usual)

    def measure(
        seed: options.SeedOption = None,
        lab: options.LabFile = None,
        db: options.Db = options.DEFAULT_DB,
        label: options.LabelOption = None,
        **given: Any,
    ) -> None:
        job = measurements.plan(name, lab_file.find(lab), **{field: given.pop(field) for field in fields})
        raise typer.Exit(ending(endings.Planned(job, db, label, seed), **given))

    own = [_parameter(field, model.model_fields[field]) for field in fields]
    measure.__signature__ = inspect.Signature([*own, *_flags_of(measure), *_flags_of(ending)])  # type: ignore[attr-defined]
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, help=measurements.COMMANDS[name].help)(measure)
    return typer.main.get_command(app)


def _parameter(name: str, field: "FieldInfo") -> inspect.Parameter:
    """It takes text, which the options' model then reads."""
    from pqlab.config.options import Argument, Flag

    [form] = (each for each in field.metadata if isinstance(each, Argument | Flag))
    written: Any = list[str] | None if typing.get_origin(field.annotation) is list else str | None
    default: Any = None
    if field.annotation is bool:
        written, default = bool, False
    if isinstance(form, Argument):
        about = typer.Argument(help=form.help, metavar=form.metavar, show_default=False)
        default = inspect.Parameter.empty if field.is_required() or form.is_needed else None
    else:
        flag = form.name or name.replace("_", "-")
        about = typer.Option(f"--{flag}", metavar=form.metavar, help=form.help, show_default=False)
    annotation = Annotated[written, about]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _flags_of(function: Callable[..., object]) -> list[inspect.Parameter]:
    every = inspect.signature(function).parameters.values()
    return [each.replace(kind=each.KEYWORD_ONLY) for each in every if each.default is not each.empty]
