"""Linear inverse problems: your own operator, the generalised inverses, and a blur's spectrum."""

from .inverses import constraint_norm, minimum_norm, pseudo_inverse, stabiliser
from .regularised import solve
from .spectra import condition_number, filter_factors, wiener_filter

__all__ = [
    "condition_number",
    "constraint_norm",
    "filter_factors",
    "minimum_norm",
    "pseudo_inverse",
    "solve",
    "stabiliser",
    "wiener_filter",
]
