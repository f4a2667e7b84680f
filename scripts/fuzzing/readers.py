"""Atheris targets for the readers. scripts/fuzz runs them.

Any input must be read or else refused with InputError. One that does neither is saved, once for
each place that fails, and the run goes on.
"""

import hashlib
import io
import os
import sys
import traceback
import warnings
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import atheris
import numpy as np
import pyarrow as pa
import xlsxwriter
import xlwt
from scipy import sparse

with atheris.instrument_imports(include=["pu_svm", "bibtexparser", "rispy"]):
    from pu_svm import PUSVC, BiasedSVC, WeightedSVC, fit_files, load, score_chunks
    from pu_svm._app.dataset.decisions import decisions_in, without_decisions
    from pu_svm._app.dataset.roles import assign_roles
    from pu_svm._app.dataset.schema import column_names
    from pu_svm._app.features.preparation import Preparation
    from pu_svm._app.io.batch import Batch, date_unit
    from pu_svm._app.io.data_file import open_files
    from pu_svm._app.io.options import ReadOptions
    from pu_svm._app.io.readers import FORMATS
    from pu_svm._app.io.writing import write_table
    from pu_svm._app.jobs.libsvm_scaling import Scaling
    from pu_svm._app.jobs.libsvm_tools import decisions, read_weight_file
    from pu_svm._base.source import Source
    from pu_svm._svm.libsvm_model import read_libsvm_model
    from pu_svm.exceptions import InputError

    for format in FORMATS.values():  # a module that loads later would not be instrumented
        format.reader()

RNG = np.random.default_rng(0)
X, S = RNG.normal(size=(12, 2)).round(1), np.arange(12) % 2
TABLE = "id,x,kind,text,label\n" + "".join(
    f"{i},{X[i, 0]},{'ab'[i % 3 % 2]},word {i % 4} and {i},{S[i]}\n" for i in range(12)
)
MATRIX = "1 0:1 3:2.5e1 # note\n-1 qid:2 2:-1 1:.5\r\n0\n"
TABLES = [
    TABLE,
    'Title\n\na;b\n"1.234,5";"x\ny"\n(2);$3\nTotal;4\n',
    'ham\t"a b\nspam\tc\n',
    'a,b,c\n,kg,-\n"x \\"y\\"",1,2\nz,3,4\nw,5,6\n',
    "id,2023,2022\r\nTrue,19/04/19 1:30 pm,2024-01-31T10:00Z\r\n,3 Apr 2020,-9\r\n",
]
RECORDS = [
    '{"a": 1, "v": [1, 2.5], "s": {"u": null, "w": "x"}}\n{"a": "1,5", "v": null, "t": [true]}\n',
    "TY  - JOUR\nTI  - A\nb\nKW  - k\nPY  - 2020\nDO  - 10.1000/x\nER  - \n\nTY - BOOK\nER -\n",
    "PMID- 1\nTI  - A\n      b\nAU  - C\nLID - 10.1000/x [doi]\nDP  - 2020\n\nPMID- 2\nAB  - d\n",
    "DB - x\nTI  -A\nAB  - b\nOR - 1\nN1  - ASReview_relevant\nTY  - JOUR\nER  - \n",
    'TY  - JOUR\nN1  - RAYYAN-INCLUSION: {"a"=>"Excluded"} | RAYYAN-EXCLUSION-REASONS: b\nER  -\n',
    "OWN - ERIC\nTI  - A\nOID - EJ1\nAID - http://dx.doi.org/10.1000/x\n",
    '%0 Book\n%T A\nb\n%K c; d\n%Z USER-NOTES: {"a"=>["b \\u00e9"]} | RAYYAN-LABELS: c,d\n',
    "31858815, 10.1000/x; 1234567\n",
    ">NP_414542.1 a, b\ngnl|TC-DB|P12345|1.A.1 c\n",
]
WOS = "FN A\nVR 1.0\nPT J\nAU B\n   C\nTI D\n   e\nDE f; g\nBP 1\nEP 2\nER\n\nPT B\nTI H\nER\nEF"
BIBTEX = (
    '@string{j = "J"}\n@article{k,\n title = {\\\'{E} $\\alpha$ \\textit{a} 5\\%},\n journal = j,\n'
    ' author = "A and {B and C}", keywords = {a, b}, year = 2020}\n@book(k, doi = {10.1000/x})\n'
)
FASTA = "; a\n>sp|P1|A_B c\nMKVLAAGIVGLLLAQPSFAHA\nxb*\n\n>d\nAC-N\n>\n"
TEXT_SEEDS = {
    "table": TABLES,
    "records": RECORDS,
    "wos": [WOS],
    "bibtex": [BIBTEX],
    "fasta": [FASTA],
}
WORKBOOK_PARTS = ("xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml")
MOST_COLUMNS_TRIED = 8


def read(path: Path, data: bytes) -> list[Batch]:
    path.write_bytes(data)
    return list(open_files([path], ReadOptions(missing=("-9",)))[0].chunks())


def read_every_way(path: Path, data: bytes) -> None:
    chunks = read(path, data)
    for rows in chunks:
        assert {len(column) for column in rows.take([0]).columns.values()} == {1}
        for name in [*rows.columns, *rows.nested][:MOST_COLUMNS_TRIED]:
            assert len(rows.keys(name)) == len(rows.ids(name)) == len(rows)
            with suppress(InputError):
                assert not np.isinf(rows.numbers(name)).any()
            with suppress(InputError):
                rows.numbers(name, date_unit(chunks, name))


def fuzz_table(path: Path, data: bytes) -> None:
    read_every_way(path.with_suffix(".csv"), data)


def check_written_back(chunks: list[Batch], format: str) -> None:
    write_table(f"out.{format}", [pa.table(dict(rows.columns)) for rows in chunks])
    try:
        again = list(open_files([f"out.{format}"], ReadOptions(format=format))[0].chunks())
    except InputError as error:
        raise AssertionError("what was written cannot be read") from error
    assert sum(map(len, again)) == sum(map(len, chunks))


def fuzz_records(path: Path, data: bytes) -> None:
    """JSON Lines, lists of ids and references. The last must also come back from RIS output."""
    chunks = read(path, data)
    if chunks and chunks[0].format in ("ris", "medline", "endnote", "wos", "bibtex"):
        decisions_in(chunks[0])
        check_written_back([without_decisions(rows) for rows in chunks], "ris")
    else:
        read_every_way(path, data)


def fuzz_wos(path: Path, data: bytes) -> None:
    fuzz_records(path.with_suffix(".ciw"), data)


def fuzz_bibtex(path: Path, data: bytes) -> None:
    fuzz_records(path.with_suffix(".bib"), data)


def fuzz_fasta(path: Path, data: bytes) -> None:
    chunks = read(path.with_suffix(".fasta"), data)
    if chunks and chunks[0].format == "fasta":
        check_written_back(chunks, "fasta")


@cache
def workbook_parts() -> dict[str, bytes]:
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["name", "x", "day"])
        sheet.write_row(1, 0, ["a", 1.5])
        sheet.write_row(2, 0, [True, "=1/0"])
        sheet.write(1, 2, 45000.5, book.add_format({"num_format": 14}))
    with zipfile.ZipFile(stream) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def fuzz_workbook(path: Path, data: bytes) -> None:
    """The input is the XML of `WORKBOOK_PARTS`, with NULs between; it is zipped here."""
    parts = workbook_parts() | dict(zip(WORKBOOK_PARTS, data.split(b"\0"), strict=False))
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    read_every_way(path, stream.getvalue())


def fuzz_xls(path: Path, data: bytes) -> None:
    read_every_way(path, data)


def xls_seed(path: str) -> None:
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for place, value in enumerate(["name", "x", "a", 1.5, True, xlwt.Formula("1/0")]):
        sheet.write(place // 2, place % 2, value)
    sheet.write(3, 1, 45000.5, xlwt.easyxf(num_format_str="yyyy-mm-dd"))
    book.save(path)


def fuzz_ranges(path: Path, data: bytes) -> None:
    """The input is a range file of svm-scale, a NUL and a data file."""
    ranges, _, rows = data.partition(b"\0")
    path.write_bytes(rows)
    Path("ranges").write_bytes(ranges)
    scaling = Scaling.learn(Source(path), (-1, 1), (0, 1))
    for own in (scaling, scaling.restored(Source("ranges"))):
        Path("scaled").write_text("".join(own.scaled_lines(Source(path))))
        try:
            Scaling.learn(Source("scaled"), (-1, 1), None)
        except InputError as error:
            raise AssertionError("what was written cannot be read") from error


def fuzz_data(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    chunks = list(open_files([path], ReadOptions())[0].chunks())
    if chunks:
        labeled = np.arange(sum(map(len, chunks))) % 2 == 0
        columns = assign_roles(chunks, column_names(chunks[0]), {}, labeled)
        preparation = Preparation.learn_transform(chunks, columns, True, True)[0]
        features = preparation.transform(chunks[0])[0]
        assert np.isfinite(features.data if sparse.issparse(features) else features).all()


def fuzz_weights(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    weights = read_weight_file(path, 3)
    assert ((weights >= 0) & np.isfinite(weights)).all()


def fuzz_libsvm_model(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    model = read_libsvm_model(path)
    with suppress(ValueError):  # a sound model can still overflow, or not suit these rows
        list(decisions(model, "matrix"))
    svm = WeightedSVC.from_libsvm(path, zero_based=True)
    with suppress(ValueError):
        svm.decision_function(X)


def fuzz_model(path: Path, data: bytes) -> None:
    """The input is a JSON document, a NUL and the arrays; its envelope is made right here."""
    document, _, arrays = data.partition(b"\0")
    body = b"\x89PUSVM\r\n\1\0\0\0" + len(document).to_bytes(8, "little") + document + arrays
    path.write_bytes(body + hashlib.sha256(body).digest())
    model = load(path)
    if getattr(model, "n_features_in_", 0) < 10**6:
        for rows in (X, "table.csv", "matrix"):
            with suppress(ValueError):
                list(score_chunks(model, rows))


def saved(save: Any) -> bytes:
    save("seed.npz")
    return Path("seed.npz").read_bytes()


def without_envelope(model: Any) -> bytes:
    data = saved(model.save)
    end = 20 + int.from_bytes(data[12:20], "little")
    return data[20:end] + b"\0" + data[end:-32]


def seeds(target: str) -> list[bytes]:
    if target in TEXT_SEEDS:
        texts = TEXT_SEEDS[target]
        return [*(text.encode() for text in texts), texts[0].encode("utf-16")]
    if target == "workbook":
        return [b"\0".join(workbook_parts()[name] for name in WORKBOOK_PARTS)]
    if target == "xls":
        return [saved(xls_seed)]
    if target == "ranges":
        return [f"y\n0 1\n-1 1\nx\n-1 1\n1 0 2\n3 -1 25\n\0{MATRIX}".encode()]
    svms = [
        WeightedSVC(kernel=kernel, probability=True).fit(rows, S)
        for kernel, rows in [
            ("linear", X),
            ("poly", X),
            ("rbf", sparse.csr_matrix(X)),
            ("precomputed", X @ X.T),
        ]
    ]
    if target == "libsvm_model":
        return [saved(svm.to_libsvm) for svm in svms]
    if target == "model":
        others = [PUSVC.paper(calibration="isotonic").fit(X, S), BiasedSVC([1], [2]).fit(X, S)]
        return [without_envelope(model) for model in [*svms, *others, fit_files("table.csv")]]
    if target == "weights":
        return [b"1\n0.5\n2e1\n", "1\r\n0,5\r\n1.000,5".encode("utf-16")]
    return [
        *(text.encode() for text in [*TABLES, *RECORDS, MATRIX]),
        TABLE.encode("utf-16"),
        saved(lambda path: np.savez(path, X=X, y=S)),
        saved(lambda path: sparse.save_npz(path, sparse.csr_matrix(X), compressed=False)),
    ]


def main() -> None:
    target, *options = sys.argv[1:]
    warnings.simplefilter("ignore")
    Path("table.csv").write_text(TABLE)
    Path("matrix").write_text(MATRIX)
    os.makedirs("corpus", exist_ok=True)
    for number, seed in enumerate(seeds(target)):
        Path("corpus", f"seed-{number}").write_bytes(seed)

    def run(data: bytes) -> None:
        try:
            globals()[f"fuzz_{target}"](Path("input"), data)
        except InputError:
            pass
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            finding = Path(f"finding-{Path(place.filename).stem}-{place.lineno}")
            if not finding.exists():
                finding.write_bytes(data)
                traceback.print_exc()

    atheris.Setup([sys.argv[0], "corpus", *options], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
