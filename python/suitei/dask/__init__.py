"""Fit and predict on a Dask cluster, over the same core. The result is an ordinary model."""

try:
    import distributed  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "suitei.dask needs Dask\nhint: pip install 'suitei[dask]'", name=error.name
    ) from error

from suitei.dask._crf import fit_crf, tag
from suitei.dask._regression import fit_regression, predict, predict_interval

__all__ = ["fit_crf", "fit_regression", "predict", "predict_interval", "tag"]
