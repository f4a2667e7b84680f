"""The classes that a model is made of. Each class enters itself here, with a decorator.

Model files and pickles hold an object as the name of its kind and its fields, so those names are
the format, and the classes are free to move. A new field needs a default, which older models then
get. A change to an old field needs an `upgrade`. After a file is read, the `check_saved` method of
each object that has one is called, and raises ValueError for damage.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from importlib import import_module
from inspect import signature
from typing import Any, TypeVar, get_type_hints

import numpy as np
from scipy import sparse

import pu_svm
from pu_svm._base.types import Matrix
from pu_svm.exceptions import InputError

VERSION = 4  # This is the format that model files and pickles are written in.
# Importing one of these public classes enters the kinds of all its parts.
_MODELS = ("WeightedSVC", "PUSVC", "BiasedSVC", "PUClassifier", "PUEnsemble", "FileModel")

Class = TypeVar("Class", bound=type)
State = dict[str, Any]  # These are the saved fields of one object.
Upgrade = Callable[[State, int], State]  # It takes the fields and the version of an older file.


@dataclass
class Kind:
    """A dataclass as a file knows it. Its annotations give the types of its fields."""

    name: str
    cls: type
    upgrade: Upgrade | None = None

    @cached_property
    def types(self) -> Mapping[str, object]:
        hints = get_type_hints(self.cls)
        return {item.name: hints[item.name] for item in fields(self.cls)}

    @cached_property
    def defaults(self) -> State:
        """The arguments that the class takes, each with its default."""
        return {name: option.default for name, option in signature(self.cls).parameters.items()}

    @cached_property
    def required(self) -> set[str]:
        return {
            item.name
            for item in fields(self.cls)
            if item.default is MISSING and item.default_factory is MISSING
        }

    def state_of(self, value: object) -> State:
        return {name: getattr(value, name) for name in self.types}

    def upgraded(self, state: State, version: int) -> State:
        """The fields as they are today, from those that `version` of the format holds."""
        if version > VERSION:
            raise InputError(too_new(version))
        return self.upgrade(state, version) if self.upgrade and version < VERSION else state

    def make(self, state: State) -> object:
        return self.cls(**state)


@dataclass
class EstimatorKind(Kind):
    """An estimator is saved as its options and its fitted attributes."""

    fitted: Mapping[str, tuple[str, object]] = field(default_factory=dict)
    optional: tuple[str, ...] = ()

    @cached_property
    def types(self) -> Mapping[str, object]:
        options = dict.fromkeys(self.defaults, object)
        return options | {name: hint for name, (_, hint) in self.fitted.items()}

    @cached_property
    def required(self) -> set[str]:
        return self.fitted.keys() - self.optional

    def state_of(self, value: object) -> State:
        names = {attribute: name for name, (attribute, _) in self.fitted.items()}
        return {
            names.get(attribute, attribute): item
            for attribute, item in vars(value).items()
            # Private attributes are scikit-learn's, such as the requests of metadata routing.
            if not attribute.startswith("_")
        }

    def make(self, state: State) -> object:
        made = self.cls(**{name: item for name, item in state.items() if name in self.defaults})
        for name, (attribute, _) in self.fitted.items():
            if name in state:
                setattr(made, attribute, state[name])
        return made


_BY_NAME: dict[str, Kind] = {}
_BY_CLASS: dict[type, Kind] = {}


def kind_of(value: object) -> Kind | None:
    return _BY_CLASS.get(type(value))


def kind_named(name: str) -> Kind:
    """The kind, whose class is imported if need be. Raises ValueError if there is none."""
    for model in _MODELS:
        if name not in _BY_NAME:
            getattr(pu_svm, model)
    require(name in _BY_NAME, f"it holds an unknown kind of object, {name[:60]!r}")
    kind = _BY_NAME[name]
    import_module(kind.cls.__module__)  # This waits if another thread is still importing it.
    return kind


def too_new(version: int) -> str:
    return (
        f"the model has format version {version}, and this pu_svm reads up to {VERSION};"
        " upgrade pu_svm"
    )


def _reduce(value: object, protocol: int) -> object:
    """Has pickle hold the value's kind and arguments, and then its other attributes but caches."""
    kind = kind_of(value)
    if kind is None:  # A user's own subclass is pickled as usual.
        return object.__reduce_ex__(value, protocol)
    arguments, others = {}, {}
    for name, item in vars(value).items():
        if name in kind.defaults:
            arguments[name] = item
        elif not isinstance(getattr(kind.cls, name, None), cached_property):
            others[name] = item
    return pu_svm.unpickle, (kind.name, VERSION, arguments), others or None


def _enter(kind: Kind) -> None:
    _BY_NAME[kind.name] = _BY_CLASS[kind.cls] = kind
    kind.cls.__reduce_ex__ = _reduce  # type: ignore[assignment]


def saved_as(name: str, upgrade: Upgrade | None = None) -> Callable[[Class], Class]:
    """Let models hold a dataclass, under a name that stays when the class is renamed or moved."""

    def enter(cls: Class) -> Class:
        _enter(Kind(name, cls, upgrade))
        return cls

    return enter


def saved_estimator(
    optional: tuple[str, ...] = (), upgrade: Upgrade | None = None, /, **fitted: tuple[str, object]
) -> Callable[[Class], Class]:
    """Let models hold an estimator. Each fitted field is given as its attribute and its type."""
    fitted |= {
        "classes": ("classes_", np.ndarray),
        "n_features_in": ("n_features_in_", int),
        "feature_names_in": ("feature_names_in_", np.ndarray),
    }

    def enter(cls: Class) -> Class:
        may_lack = ("feature_names_in", *optional)
        _enter(EstimatorKind(cls.__name__, cls, upgrade, fitted=fitted, optional=may_lack))
        return cls

    return enter


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_floats(name: str, array: Matrix, shape: tuple[int, ...], single: bool = False) -> None:
    """`single` allows float32 beside float64."""
    require(array is not None and array.shape == shape, f"{name} should have shape {shape}")
    values = array.data if sparse.issparse(array) else array
    is_float = values.dtype == np.float64 or (single and values.dtype == np.float32)
    require(is_float and np.isfinite(values).all(), f"{name} should hold finite floats")


def check_same_width(own: int, wanted: int) -> None:
    require(own == wanted, "its parts differ in their number of features")


def check_columns(name: str, columns: np.ndarray, width: int) -> None:
    inside = columns.dtype.kind == "i" and ((columns >= 0) & (columns < width)).all()
    require(inside and columns.ndim == 1, f"{name} points outside its bounds")
