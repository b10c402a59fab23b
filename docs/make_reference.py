"""Write docs/api.md from the public names' signatures and docstrings: python docs/make_reference.py"""

import dataclasses
import inspect
import itertools
from pathlib import Path

import relens

INTRODUCTION = """# API reference

Made by `docs/make_reference.py`. `help(relens.NAME)` explains each option.

These hold for every function:

- Options are keyword-only, and their defaults work. Inputs are never changed.
- Pictures come back as float32 in the input's own units, neither rescaled nor clipped.
- `channel_axis=None` means that there are no colours. Stacks, bursts and videos have their frame axis first.
- `sigma` is a number or a `NoiseModel`. `spacing` is the pixel size along each axis.
- `progress` is called with the fraction done, and may raise `Cancelled`.
- Wrong input raises `ValueError` before any work.
"""
SECTIONS = {
    "restore": "Denoising and deconvolution",
    "blind": "Blind deconvolution",
    "variant": "Space-variant blur",
    "defocus": "Shape from defocus",
    "superres": "Super-resolution",
    "fmo": "Fast moving objects",
    "diffusion": "Diffusion",
    "inpainting": "Inpainting",
    "linear": "Linear theory",
    "exporting": "Export",
    "core": "Noise and progress",
}
OTHER = "Files and recipes"


def section(name: str) -> str:
    return SECTIONS.get(getattr(relens, name).__module__.split(".")[1], OTHER)


def entry(name: str) -> str:
    value = getattr(relens, name)
    summary = " ".join(inspect.getdoc(value).split("\n\n")[0].split())
    if inspect.isclass(value) and not dataclasses.is_dataclass(value):
        return f"- `{name}`\n  {summary}"
    signature = inspect.signature(value)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    line = f"- `{name}{inspect.Signature(bare)}`\n  {summary}"
    result = signature.return_annotation
    if inspect.isfunction(value) and dataclasses.is_dataclass(result):
        fields = [f"`.{field.name}`" for field in dataclasses.fields(result) if not field.name.startswith("_")]
        line += f"\n  Returns {', '.join(fields)}."
    return line


def reference() -> str:
    order = [*SECTIONS.values(), OTHER]
    names = [name for name in relens.__all__ if callable(getattr(relens, name))]
    names.sort(key=lambda name: (order.index(section(name)), name[0].isupper(), name))
    groups = itertools.groupby(names, section)
    return INTRODUCTION + "".join(f"\n## {title}\n\n" + "\n".join(map(entry, group)) + "\n" for title, group in groups)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
