"""Simulate the samples again: python -m relens.samples FOLDER [MODULE ...]. This needs scikit-image."""

import importlib
import pkgutil
import sys
from pathlib import Path

folder, *names = sys.argv[1:]
for name in names or [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]:
    if not name.startswith("_"):
        importlib.import_module(f"relens.samples.{name}").make(Path(folder))
