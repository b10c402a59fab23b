"""What commands are built from."""

import contextlib
import inspect
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from ..core.progress import Progress
from ..options import options_of

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path)

one_input: Decorator = click.argument("source", metavar="INPUT", type=PATH)
frame_inputs: Decorator = click.argument("sources", metavar="INPUT...", type=PATH, nargs=-1, required=True)


def output_option(help: str = "The file to write. Its suffix chooses the format.") -> Decorator:
    return click.option("-o", "--output", type=PATH, required=True, help=help)


def options_from(function: Callable[..., Any], *, skip: Collection[str] = ()) -> Decorator:
    """Give a command an option for each of `function`'s plain parameters."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed([option for option in options_of(function).values() if option.name not in skip]):
            flag = "--" + option.name.replace("_", "-")
            required = option.default is inspect.Parameter.empty
            command = click.option(
                f"{flag}/--no-{flag[2:]}" if option.kind is bool else flag,
                type=click.Choice(option.choices) if option.choices else option.kind,
                show_default=True,
                help=option.help,
                **({"required": True} if required else {"default": option.default}),  # type: ignore[arg-type]
            )(command)
        return command

    return decorate


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal; nothing in a pipe or a log."""
    with tqdm(total=1.0, disable=None, leave=False, bar_format="{percentage:3.0f}%|{bar}| {elapsed}") as bar:
        yield Progress(lambda fraction: bar.update(max(fraction - bar.n, 0)))
