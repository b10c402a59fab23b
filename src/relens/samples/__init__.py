"""The sample files. Each task's module simulates its own (`make`), and offers them to napari's File > Open Sample."""

from importlib import resources
from pathlib import Path


def sample_path(name: str) -> Path:
    """Where the sample file or folder with this name is installed."""
    return Path(str(resources.files("relens_assets") / "sample_data" / name))
