"""The classes that a file may hold. Each class enters itself here, with a decorator.

The name of a kind and the names of its fields are the file format. A new field needs a default,
which older files then get. A change to an old field needs an `upgrade`. After a file is read, the
`check_saved` method of each object that has one is called, and raises ValueError for damage.
"""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from inspect import signature
from typing import Any, TypeVar, get_type_hints

import numpy as np
from scipy import sparse

from pu_svm._base.types import Matrix

Class = TypeVar("Class", bound=type)
State = dict[str, Any]  # the saved fields of one object
Upgrade = Callable[[State, int], State]  # takes the fields and the version of an older file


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
    def required(self) -> set[str]:
        return {f.name for f in fields(self.cls) if f.default is f.default_factory is MISSING}

    def state_of(self, value: object) -> State:
        return {name: getattr(value, name) for name in self.types}

    def make(self, state: State) -> object:
        return self.cls(**state)


@dataclass
class EstimatorKind(Kind):
    """An estimator is saved as its options and its fitted attributes."""

    fitted: Mapping[str, tuple[str, object]] = field(default_factory=dict)
    optional: tuple[str, ...] = ()

    @cached_property
    def types(self) -> Mapping[str, object]:
        options = dict.fromkeys(signature(self.cls).parameters, object)
        return options | {name: hint for name, (_, hint) in self.fitted.items()}

    @cached_property
    def required(self) -> set[str]:
        return self.fitted.keys() - self.optional

    def state_of(self, value: object) -> State:
        names = {attribute: name for name, (attribute, _) in self.fitted.items()}
        return {names.get(attribute, attribute): item for attribute, item in vars(value).items()}

    def make(self, state: State) -> object:
        made = self.cls(**{name: item for name, item in state.items() if name not in self.fitted})
        vars(made).update({self.fitted[k][0]: v for k, v in state.items() if k in self.fitted})
        return made


KINDS: dict[str, Kind] = {}


def saved_as(name: str, upgrade: Upgrade | None = None) -> Callable[[Class], Class]:
    """Let files hold a dataclass, under a name that stays when the class is renamed or moved."""

    def enter(cls: Class) -> Class:
        KINDS[name] = Kind(name, cls, upgrade)
        return cls

    return enter


def saved_estimator(*optional: str, **fitted: tuple[str, object]) -> Callable[[Class], Class]:
    """Let files hold an estimator. Each fitted field is given as its attribute and its type."""
    fitted |= {
        "classes": ("classes_", np.ndarray),
        "n_features_in": ("n_features_in_", int),
        "feature_names_in": ("feature_names_in_", np.ndarray),
    }

    def enter(cls: Class) -> Class:
        name = cls.__name__
        KINDS[name] = EstimatorKind(name, cls, None, fitted, ("feature_names_in", *optional))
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


def check_columns(name: str, columns: np.ndarray, width: int) -> None:
    inside = columns.dtype.kind == "i" and ((columns >= 0) & (columns < width)).all()
    require(inside and columns.ndim == 1, f"{name} points outside the features")
