"""Restore one frame: python -m firmware_runtime MODEL INPUT OUTPUT [--sigma LEVEL]"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from .restorer import Restorer


def read_frame(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        return np.load(path)
    from PIL import Image, ImageOps

    with Image.open(path) as picture:
        upright = ImageOps.exif_transpose(picture)
        return np.asarray(upright.convert("RGB") if upright.mode == "P" else upright)


def write_frame(path: Path, frame: np.ndarray) -> None:
    with tempfile.TemporaryDirectory(prefix=".relens-", dir=path.absolute().parent) as folder:
        scratch = Path(folder, path.name)
        with scratch.open("wb") as file:
            if path.suffix.lower() == ".npy":
                np.save(file, frame)
            else:
                from PIL import Image

                Image.fromarray(frame).save(file, quality=95)
        scratch.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m firmware_runtime", description="Restore one frame.")
    parser.add_argument("model", type=Path, help="an .onnx file from `relens export`")
    parser.add_argument("input", type=Path, help="a .npy array, or a picture if Pillow is installed")
    parser.add_argument("output", type=Path)
    parser.add_argument("--sigma", type=float, help="the noise level, in the frame's units")
    options = parser.parse_args()
    try:
        if options.output.exists() and any(map(options.output.samefile, (options.input, options.model))):
            raise ValueError(f"the output {options.output} would overwrite an input; choose another name")
        inputs = {} if options.sigma is None else {"sigma": options.sigma}
        write_frame(options.output, Restorer(options.model).run(read_frame(options.input), **inputs))
    except (ValueError, OSError, EOFError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
