"""scikit-learn's metadata routing, which passes weights through pipelines and searches."""

import copy
from typing import Any, ClassVar, TypeVar

_R = TypeVar("_R", bound="Routing")


class Routing:
    """A request is True, False, None or another name, as for any scikit-learn estimator."""

    _routed: ClassVar[dict[str, tuple[str, ...]]]
    """By method: the arguments that may be routed to it."""

    def get_metadata_routing(self) -> Any:
        """What each method asks for."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if "_metadata_request" in vars(self):
            return copy.deepcopy(vars(self)["_metadata_request"])
        request = MetadataRequest(owner=type(self).__name__)
        for method, names in self._routed.items():
            for name in names:
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self: _R, **requests: bool | str | None) -> _R:
        """Asks for arguments of `fit`, such as `sample_weight`."""
        return self._request("fit", requests)

    def set_partial_fit_request(self: _R, **requests: bool | str | None) -> _R:
        """The same for `partial_fit`."""
        return self._request("partial_fit", requests)

    def set_predict_request(self: _R, **requests: bool | str | None) -> _R:
        """The same for `predict`."""
        return self._request("predict", requests)

    def set_score_request(self: _R, **requests: bool | str | None) -> _R:
        """The same for `score`."""
        return self._request("score", requests)

    def _request(self: _R, method: str, requests: dict[str, bool | str | None]) -> _R:
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            if name not in self._routed.get(method, ()):
                raise TypeError(f"{method}() takes no {name}")
            getattr(routing, method).add_request(param=name, alias=alias)
        vars(self)["_metadata_request"] = routing
        return self
