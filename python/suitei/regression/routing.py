"""scikit-learn's metadata routing, which passes weights through pipelines and searches."""

import copy
from typing import Any, TypeVar

_R = TypeVar("_R", bound="Routing")

_METADATA = {
    "fit": ("sample_weight", "precision_weight"),
    "partial_fit": ("sample_weight", "precision_weight"),
    "predict": ("return_std", "precision_weight"),
    "score": ("sample_weight",),
}


class Routing:
    """A request is True, False, None or another name, as for any scikit-learn estimator."""

    def get_metadata_routing(self) -> Any:
        """What each method asks for."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if "_metadata_request" in vars(self):
            return copy.deepcopy(vars(self)["_metadata_request"])
        request = MetadataRequest(owner=type(self).__name__)
        for method, names in _METADATA.items():
            for name in names:
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self: _R, **requests: bool | str | None) -> _R:
        """Asks for `sample_weight` or `precision_weight` in `fit`."""
        return self._request("fit", requests)

    def set_partial_fit_request(self: _R, **requests: bool | str | None) -> _R:
        """The same for `partial_fit`."""
        return self._request("partial_fit", requests)

    def set_predict_request(self: _R, **requests: bool | str | None) -> _R:
        """Asks for `return_std` or `precision_weight` in `predict`."""
        return self._request("predict", requests)

    def set_score_request(self: _R, **requests: bool | str | None) -> _R:
        """Asks for `sample_weight` in `score`."""
        return self._request("score", requests)

    def _request(self: _R, method: str, requests: dict[str, bool | str | None]) -> _R:
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            if name not in _METADATA[method]:
                raise TypeError(f"{method}() takes {' and '.join(_METADATA[method])}, not {name}")
            getattr(routing, method).add_request(param=name, alias=alias)
        vars(self)["_metadata_request"] = routing
        return self
