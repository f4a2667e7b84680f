"""The named columns of a batch, kept in blocks.

Each call to Arrow costs as much as some thousands of cells do. So short columns of one type lie end
to end in one array, in which rows are selected, and cells are converted, for all of them at once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, KeysView, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from pu_svm._base.types import Integers

_LONGEST_JOINED = 5000  # A longer column is worth a call of its own.
_MOST_CELLS_JOINED = 100_000  # One odd cell slows the reading of its whole block.


@dataclass(eq=False, slots=True)
class Block:
    """`width` columns of one length, end to end.

    Columns that are stored elsewhere are not copied, but are the chunks of `cells`, one for each.
    """

    cells: pa.Array | pa.ChunkedArray
    width: int = 1

    @classmethod
    def of(cls, columns: list[pa.Array]) -> "Block":
        return cls(pa.chunked_array(columns) if len(columns) > 1 else columns[0], len(columns))

    @property
    def n_rows(self) -> int:
        return len(self.cells) // self.width

    def slots(self) -> list["Slot"]:
        return [(self, position) for position in range(self.width)]

    def flat(self) -> pa.Array:
        if isinstance(self.cells, pa.Array):
            return self.cells
        # A table joins the chunks without first making a Python object of each.
        return pa.table([self.cells], ["cells"]).combine_chunks()[0].combine_chunks()

    def _view(self, position: int) -> pa.Array:
        if isinstance(self.cells, pa.ChunkedArray):
            return self.cells.chunk(position)
        return self.cells.slice(position * self.n_rows, self.n_rows)

    def column(self, position: int) -> pa.Array:
        """It is a copy, so that whoever keeps it does not keep the whole block."""
        return self.cells if self.width == 1 else pa.concat_arrays([self._view(position)])

    def with_columns(self, positions: Integers) -> "Block":
        if np.array_equal(positions, np.arange(self.width)):
            return self
        return self._taken(positions, np.arange(self.n_rows))

    def with_rows(self, rows: Integers) -> "Block":
        return self._taken(np.arange(self.width), rows)

    def _taken(self, positions: Integers, rows: Integers) -> "Block":
        places = positions[:, None] * self.n_rows + rows
        return Block(self.flat().take(places.ravel()), len(positions))

    def slice(self, start: int, size: int) -> "Block":
        """A run of rows. Nothing is copied."""
        if self.width == 1:
            return Block(self.cells.slice(start, size))
        return Block.of([self._view(at).slice(start, size) for at in range(self.width)])


Slot: TypeAlias = tuple[Block, int]  # A column is known by its block and its position there.


def alone(column: pa.Array) -> Slot:
    return Block(column), 0


def slots_of_matrix(numbers: np.ndarray) -> list[Slot]:
    """The columns of a matrix, as one block. NaN is a gap."""
    return Block(pa.array(numbers.T.ravel(), from_pandas=True), numbers.shape[1]).slots()


def _can_join(kind: pa.DataType) -> bool:
    return pa.types.is_primitive(kind) or kind in (pa.string(), pa.large_string(), pa.null())


def joined(slots: dict[str, Slot]) -> dict[str, Slot]:
    """The same columns, with the short ones that stand alone joined by their types."""
    by_type: dict[pa.DataType, dict[str, pa.Array]] = defaultdict(dict)
    for name, (block, _) in slots.items():
        if block.width == 1 and 0 < len(block.cells) <= _LONGEST_JOINED:
            by_type[block.cells.type][name] = block.cells
    moved: dict[str, Slot] = {}
    for kind, named in by_type.items():
        if len(named) > 1 and _can_join(kind):
            moved |= zip(named, _in_blocks(list(named.values())), strict=True)
    return slots | moved


def _in_blocks(columns: list[pa.Array]) -> Iterator[Slot]:
    width = _MOST_CELLS_JOINED // len(columns[0])
    for start in range(0, len(columns), width):
        yield from Block.of(columns[start : start + width]).slots()


@dataclass(frozen=True, eq=False)
class Columns(Mapping[str, pa.Array]):
    """Arrow columns of one length, by name and in order."""

    blocks: list[Block] = field(default_factory=list)
    # For each column, the number of its block and its position there.
    places: dict[str, tuple[int, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, named: Mapping[str, pa.Array]) -> "Columns":
        if isinstance(named, Columns):
            return named
        return cls.of_slots(joined({name: alone(column) for name, column in named.items()}))

    @classmethod
    def of_slots(cls, slots: Mapping[str, Slot]) -> "Columns":
        blocks = list(dict.fromkeys(block for block, _ in slots.values()))
        numbers = {block: number for number, block in enumerate(blocks)}
        return cls(blocks, {name: (numbers[block], at) for name, (block, at) in slots.items()})

    def slots(self) -> dict[str, Slot]:
        return {name: (self.blocks[number], at) for name, (number, at) in self.places.items()}

    def __getitem__(self, name: str) -> pa.Array:
        number, position = self.places[name]
        return self.blocks[number].column(position)

    def __contains__(self, name: object) -> bool:
        return name in self.places

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)

    def __or__(self, named: Mapping[str, pa.Array]) -> "Columns":
        other = Columns.of(named)
        if not (self and other):
            return self or other
        return Columns.of_slots(self.slots() | other.slots())

    def keys(self) -> KeysView[str]:
        return self.places.keys()

    @property
    def nbytes(self) -> int:
        return sum(block.cells.nbytes for block in self.blocks)

    def renamed(self, names: Iterable[str]) -> "Columns":
        """The first columns, as many as there are `names`, under those names."""
        return Columns(self.blocks, dict(zip(names, self.places.values(), strict=False)))

    def with_rows(self, rows: Integers) -> "Columns":
        return Columns([block.with_rows(rows) for block in self.blocks], self.places)

    def slice(self, start: int, size: int) -> "Columns":
        return Columns([block.slice(start, size) for block in self.blocks], self.places)

    def rejoined(self) -> "Columns":
        """For columns that have become short."""
        return Columns.of_slots(joined(self.slots()))

    def by_block(self, names: Iterable[str]) -> Iterator[tuple[list[int], Block]]:
        """For each block, the indices of those `names` that lie in it, and a block of just them."""
        indices: dict[int, list[int]] = defaultdict(list)
        positions: dict[int, list[int]] = defaultdict(list)
        for index, name in enumerate(names):
            number, position = self.places[name]
            indices[number].append(index)
            positions[number].append(position)
        for number, own in indices.items():
            yield own, self.blocks[number].with_columns(np.array(positions[number]))
