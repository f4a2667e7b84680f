"""The rows of a job as the nodes of its network: which column names them, and which are known."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from pu_svm._app.dataset.hints import is_id_name, is_unnamed_index, nested_parts
from pu_svm._app.dataset.inputs import Inputs
from pu_svm._app.dataset.links import read_network
from pu_svm._app.dataset.network import Network
from pu_svm._app.dataset.pile import Pile
from pu_svm._app.dataset.schema import Schema, own_names
from pu_svm._app.io.batch import Batch
from pu_svm._app.io.data_file import DataFile, name_of
from pu_svm._app.io.frames import Frame
from pu_svm._base.messages import count_of, quote, quote_some, warn
from pu_svm.exceptions import InputError

_NEARLY_AS_MANY = 0.9  # A column with this share as many nodes as the best one is its rival.
_N_EXAMPLES = 3


def with_network(inputs: Inputs) -> Inputs:
    """With the links read. If there is no pile, their nodes are the pile."""
    if not inputs.links or inputs.network:
        return inputs
    network = read_network(inputs.links, inputs.read)
    if inputs.unlabeled or inputs.tables:
        return replace(inputs, network=network)
    name = next(iter(inputs.roles.get("id", ())), "id")
    nodes = Frame({name: _as_written(network.ids)}, name_of(inputs.links[0]))
    return replace(inputs, network=network, unlabeled=[nodes])


def _as_written(ids: pa.Array) -> pa.Array:
    """Ids that are all whole numbers are given back as numbers, in their order."""
    are_numbers = pc.all(pc.match_substring_regex(ids, r"^(0|-?[1-9]\d{0,17})$")).as_py()
    return ids.cast(pa.int64()).sort() if are_numbers else ids


def node_column(rows: Batch, network: Network, taken: Collection[str] = ()) -> str:
    """The column that holds the most nodes, apart from those that are `taken` for other roles."""
    if rows.matrix is not None:
        raise InputError(f"{rows.file}: is a matrix, so its rows have no ids for links to name")
    parts = nested_parts(rows)
    names = [name for name in rows.columns if name not in parts and name not in taken]
    counts = {name: network.has(rows.id_array(name).unique()).true_count for name in names}
    if len(names) > 1:
        names = [name for name in names if _could_name_nodes(rows, name, counts[name])]
    # An index that merely numbers the rows fits nodes that are numbers as well as their ids do.
    own = [name for name in names if not is_unnamed_index(name, rows.index_names)]
    names = [name for name in own if counts[name]] or [name for name in names if counts[name]]
    if not names:
        examples = quote_some(network.ids[:_N_EXAMPLES].to_pylist())
        raise InputError(
            f"{rows.file}: no column holds the ids of the links, which are such as {examples};"
            " if one does, name it with --id"
        )
    most = max(counts[name] for name in names)
    rivals = [name for name in names if counts[name] >= _NEARLY_AS_MANY * most]
    surest = [name for name in rivals if is_id_name(name) and counts[name] == most] or rivals
    if any(not rows.id_array(name).equals(rows.id_array(surest[0])) for name in surest):
        raise InputError(f"{rows.file}: the links fit {quote_some(surest)} alike; choose with --id")
    return surest[0]


def _could_name_nodes(rows: Batch, name: str, n_nodes: int) -> bool:
    """Counts and other numbers may be nodes by chance, but those repeat, or many are none."""
    ids = rows.id_array(name)
    if is_id_name(name) or not pc.all(pc.match_substring_regex(ids, r"^[-+\d.,e]*$")).as_py():
        return True
    return len(ids.unique()) >= _NEARLY_AS_MANY * len(rows) and 2 * n_nodes > len(rows)


def listed_nodes(
    known: Sequence[DataFile], heads: Sequence[Batch], pile: Batch, node: str, network: Network
) -> pa.Array | None:
    """The ids that the `known` files list, or None if they hold whole rows like those of `pile`."""
    others = [name for name in own_names(pile) if name != node]
    for head in heads:
        is_as_wide = len(own_names(head)) == len(others) + 1 > 1
        if any(map(head.has, others)) if head.named and pile.named else is_as_wide:
            return None
    parts = []
    for file in known:
        name = ""
        for rows in file.chunks():
            if not name:
                is_as_named = rows.named and pile.named and rows.has(node)
                name = node if is_as_named else node_column(rows, network)
                if rows.named and rows.line is not None:  # The first id may pass for a header.
                    header = pa.array([name], pa.large_string())
                    parts.append(header.filter(network.has(header)))
            parts.append(rows.id_array(name).cast(pa.large_string()))
    ids = pa.concat_arrays(parts).unique()
    return ids.filter(pc.not_equal(ids, ""))


def all_ids(pile: Pile, schema: Schema, name: str) -> pa.Array:
    return pa.concat_arrays(list(pile.map(partial(_ids_in, schema, name), "finding ids")))


def _ids_in(schema: Schema, name: str, rows: Batch) -> pa.Array:
    return schema.align(rows).id_array(name).cast(pa.large_string())


def without(ids: pa.Array, others: pa.Array) -> pa.Array:
    return ids.filter(pc.invert(pc.is_in(ids, others)))


def warn_of_unmatched(network: Network, ids: pa.Array, column: str) -> None:
    """`ids` are those of all the job's rows, from that `column`."""
    unlinked, absent = without(ids, network.ids), without(network.ids, ids)
    if len(unlinked):
        examples = quote_some(unlinked[:_N_EXAMPLES].to_pylist())
        warn(
            f"no link has the {quote(column)} of {count_of(len(unlinked), 'row')}, such as"
            f" {examples}; each counts as a node without links"
        )
    if len(absent):
        examples = quote_some(absent[:_N_EXAMPLES].to_pylist())
        warn(
            f"no row has the id of {count_of(len(absent), 'node')} of the links, such as"
            f" {examples}; they shape the network, but are not ranked"
        )
