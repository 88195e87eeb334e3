"""scikit-learn's estimator contract, without importing scikit-learn."""

import functools
import inspect
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from suitei.exceptions import InvalidArgument, NotFittedError

_E = TypeVar("_E", bound="Estimator")


def not_fitted_error(message: str) -> NotFittedError:
    """An error that both suitei's and scikit-learn's NotFittedError catch."""
    sklearn = sys.modules.get("sklearn.exceptions")
    return _joint_error(sklearn.NotFittedError)(message) if sklearn else NotFittedError(message)


@functools.cache
def _joint_error(theirs: type) -> type[NotFittedError]:
    namespace = {
        "__module__": NotFittedError.__module__,
        "__reduce__": lambda error: (not_fitted_error, error.args),
    }
    return type("NotFittedError", (NotFittedError, theirs), namespace)


@functools.cache
def described(struct: Callable[[], Any]) -> dict[str, tuple[str, Any, str]]:
    """The type, default and help of each option that a struct of the core declares."""
    return {name: (kind, default, text) for name, kind, default, text in struct().describe()}


def with_options(*structs: Callable[[], Any]) -> Callable[[type[_E]], type[_E]]:
    """Makes the core's options parameters of an estimator, whose `__init__` takes `**options`.

    Their defaults stand on the class, so an estimator pickled before an option existed has it too.
    """

    def decorate(cls: type[_E]) -> type[_E]:
        *own, _options = inspect.signature(cls.__init__).parameters.values()
        parameters = [parameter for parameter in own if parameter.kind != parameter.KEYWORD_ONLY]
        keywords = own[len(parameters) :]
        entries = ""
        for struct in structs:
            for name, (_, default, text) in described(struct).items():
                setattr(cls, name, default)
                parameters.append(
                    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                )
                entries += (
                    textwrap.fill(
                        f"{name}: {text}.", 96, initial_indent=" " * 4, subsequent_indent=" " * 8
                    )
                    + "\n"
                )
        vars(cls.__init__)["__signature__"] = inspect.Signature(parameters + keywords)
        cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace(
            "\nAttributes:", f"{entries}\nAttributes:"
        )
        cls._option_structs = structs
        return cls

    return decorate


class Estimator:
    """Parameters are the arguments of `__init__`, which stores them and does nothing else.

    A fitted estimator has the attribute `_model`.
    """

    _option_structs: tuple[Callable[[], Any], ...] = ()
    _sources: Sequence[str] = ()
    """The files that fitting read, which the estimator refuses to overwrite."""

    def _store_options(self, values: Mapping[str, Any]) -> None:
        known = {
            name: row[1]
            for struct in self._option_structs
            for name, row in described(struct).items()
        }
        for name in values.keys() - known.keys():
            raise TypeError(f"{type(self).__name__}() got an unexpected keyword argument {name!r}")
        vars(self).update(known, **values)

    def _values_of(self, struct: Callable[[], Any]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in described(struct)}

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        _self, *parameters = inspect.signature(cls.__init__).parameters.values()
        return {
            p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        }

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name."""
        return {name: getattr(self, name) for name in sorted(self._defaults())}

    def set_params(self: _E, **params: Any) -> _E:
        """Changes parameters for the next fit, and returns the estimator."""
        known = sorted(self._defaults())
        for name in params:
            if name not in known:
                raise InvalidArgument(
                    f"Invalid parameter {name!r} for estimator {self!r}. "
                    f"Valid parameters are: {known}."
                )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __getstate__(self) -> dict[str, Any]:
        local = ("_cached_tagger", "_sources")
        return {name: value for name, value in vars(self).items() if name not in local}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise not_fitted_error(
                f"this {type(self).__name__} is not fitted yet\nhint: call fit() or load() first"
            )
