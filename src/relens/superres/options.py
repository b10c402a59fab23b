"""The choices that shape a reconstruction, checked once."""

from dataclasses import dataclass
from typing import Literal, get_args

from ..core import checks
from ..core.engines import EngineName, check_engine
from ..core.noise import NoiseModel
from .registration import MotionName

PriorName = Literal["edges", "learned"]

WIDEST_BLUR = 4.0
LARGEST_KERNEL = 31


@dataclass(frozen=True)
class Options:
    """As `super_resolve` describes them."""

    scale: int
    motion: MotionName
    strength: float
    prior: PriorName
    blur: float | None
    sigma: float | NoiseModel | None
    engine: EngineName
    psf_size: int | None = None

    def __post_init__(self) -> None:
        checks.choice("scale", self.scale, (1, 2, 3, 4))
        checks.choice("motion", self.motion, get_args(MotionName))
        checks.choice("prior", self.prior, get_args(PriorName))
        checks.positive("strength", float("nan") if self.strength is None else self.strength, or_zero=True)
        checks.positive("blur", self.blur, or_zero=True)
        if self.blur is not None and self.blur > WIDEST_BLUR:
            raise ValueError(f"blur is {self.blur!r}; use at most {WIDEST_BLUR} pixels, or shrink the frames first")
        if not isinstance(self.sigma, NoiseModel):
            checks.positive("sigma", self.sigma, or_zero=True)
        checks.count("psf_size", self.psf_size, least=3, most=LARGEST_KERNEL)
        check_engine(self.engine)

    @property
    def fineness(self) -> int:
        """The scale at which the work is done: at their own, aliased frames could not be moved exactly."""
        return max(int(self.scale), 2)
