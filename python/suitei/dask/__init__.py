"""Fit and predict on a Dask cluster, over the same core. The result is an ordinary model."""

from importlib import import_module
from typing import TYPE_CHECKING

try:
    import distributed  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "suitei.dask needs Dask\nhint: pip install 'suitei[dask]'", name=error.name
    ) from error

from suitei.dask._crf import fit_crf, tag

__all__ = ["fit_crf", "fit_regression", "predict", "predict_interval", "tag"]

if TYPE_CHECKING:
    from suitei.dask._regression import fit_regression, predict, predict_interval
else:
    # On first use, so that the workers of a CRF never load pandas, SciPy and Arrow.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("suitei.dask._regression"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
