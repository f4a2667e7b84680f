import numpy as np
import pandas as pd
import pytest

from samples import pu_blobs


@pytest.fixture(scope="module")
def pile(tmp_path_factory):
    """A table with labels; and as Parquet, its positives and a partitioned pile of the rest."""
    folder = tmp_path_factory.mktemp("pile")
    X, s, y = pu_blobs(12_000, gap=5, c=0.25)
    frame = pd.DataFrame(X, columns=[*"abcd"]).assign(id=[f"r{i}" for i in range(len(s))])
    frame[s == 1].to_parquet(folder / "known.parquet", index=False)
    (folder / "pile").mkdir()
    for number, rows in enumerate(np.array_split(np.flatnonzero(s == 0), 12)):
        frame.iloc[rows].to_parquet(
            folder / "pile" / f"part.{number}.parquet", index=False, row_group_size=300
        )
    frame.assign(label=s).to_csv(folder / "table.csv", index=False)
    return folder, frame.assign(label=s, truth=y)
