"""Reading format version 1, in which an estimator's fields were its attributes."""

from collections.abc import Callable

from pu_svm._storage.kinds import State, kind_named

# The other fields of an estimator only lose their underscores.
_RENAMED = {
    "pos_label_": "positive_label",
    "kernel_": "fitted_kernel",
    "class_weight_": "class_factors",
    "solver_": "fitted_solver",
}


def upgrade(kind: str, state: State, build: Callable[..., object]) -> State:
    """One object's fields, as version 2 has them. `build` makes an object of a kind."""
    if kind == "sample":
        state["sampling_weight"] = state.pop("stands_for")
    if kind == "PUSVC":
        state["result"] = _result(state, build)
        del state["C_"], state["n_iter_"]
    if kind in ("WeightedSVC", "BiasedSVC", "PUSVC"):
        state = {_RENAMED.get(name, name.strip("_")): value for name, value in state.items()}
    return state


def upgrade_pickle(state: State) -> State:
    """The attributes of a PU estimator, also if the release that wrote format 1 pickled it.

    Its pickles have the fields of its files.
    """
    if "_label_margins" not in state:
        return state
    state = dict(state)
    trusted = state.pop("_uses_probabilities", None)

    def build(kind: str, **fields: object) -> object:
        if kind == "svm" and trusted is not None:  # The estimator is a PUClassifier.
            kind = "classifier"
            fields |= {"positive_is_first": False, "trusted": trusted, "columns": None}
        return kind_named(kind).make(fields)

    state["_sample"] = build("sample", **upgrade("sample", dict(vars(state["_sample"])), build))
    state["result_"] = _result(state, build)
    return {name: value for name, value in state.items() if name not in ("C_", "n_iter_")}


def _result(state: State, build: Callable[..., object]) -> object:
    take = state.pop
    final, labeler = take("estimator_"), take("label_estimator_")
    final_model = build("svm", estimator=final)
    label_model = final_model if labeler is final else build("svm", estimator=labeler)
    g = build(
        "stage", model=label_model, held_out=take("_label_margins"), curve=take("label_calibrator_")
    )
    ranking, margins = g, take("held_out_margin_")
    curve = take("_informed_curve")
    if curve:
        ranking = build("stage", model=final_model, held_out=margins, curve=curve)
    count, review = None, take("review_")
    if "c_" in state:
        numbers = {name: take(f"{name}_") for name in ("c", "prior", "n_hidden", "n_clipped")}
        count = build(
            "count", chances=take("hidden_proba_"), review=review, interval=None, **numbers
        )
    del state["telltale_features_"]  # The findings have them too.
    kept = ("sample", "row_weights", "scenario", "resolution", "confidence", "findings")
    return build(
        "result",
        **{name: take(f"_{name}") for name in kept},
        g=g,
        ranking=ranking,
        final_model=final_model,
        final_curve=take("calibrator_"),
        c_estimates=take("c_estimates_"),
        count=count,
        shift=take("_shift", 0.0),
        trust_in_lower_end=1.0,
    )
