"""Proteins are known by their accessions, however a database spells those."""

import numpy as np
import pytest

from pu_svm import Review, discover
from pu_svm.exceptions import InputWarning

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.PUWarning")

RNG = np.random.default_rng(0)
SEQUENCES = ["".join(RNG.choice([*"ACDEFGHIKL"], 30)) for _ in range(40)]
UNIPROT = [
    "sp|Q{:05}|PORE_HUMAN A pore, big OS=Homo sapiens",
    "Q{:05}",
    "Q{:05}.2 RecName: Full=A pore; Short=P",
    "gi|77|sp|Q{:05}.1|PORE_HUMAN A pore",
    "UniRef90_Q{:05} A pore n=2 Tax=Apis",
    "gnl|TC-DB|Q{:05}|1.A.1.1.1 A pore - Apis, worker",
]
REFSEQ = [
    "NP_4{:05}.1 a pore, big [Apis]",
    "NP_4{:05}",
    "NP_4{:05}.3",
    "gi|77|ref|NP_4{:05}.1| a pore [Apis]",
    "lcl|NC_000913.3_prot_NP_4{:05}.1_7 [gene=por]",
    "gnl|TC-DB|NP_4{:05}.1|1.A.1.1.1 a pore",
]
PAIRS = [
    *((forms[0], other) for forms in (UNIPROT, REFSEQ) for other in forms),
    *((other, forms[0]) for forms in (UNIPROT, REFSEQ) for other in forms[1:]),
    (REFSEQ[0], "NP_4{:05}.1\xa0a pore, big"),
    ("gb|AAB1{:04}.1| a pore", "AAB1{:04}"),
    ("por{} a pore, big", "por{} a pore, big"),
]


def write_fasta(path, form, numbers):
    path.write_text("".join(f">{form.format(k)}\n{SEQUENCES[k]}\n" for k in numbers))
    return path


def ranked_rows(known, pile):
    found = discover(positive=known, unlabeled=pile, learner="svm")
    return sorted(found.ranked["row"].to_pylist())


@pytest.mark.parametrize(("in_pile", "in_list"), PAIRS)
def test_a_list_names_proteins_by_headers_or_ids(tmp_path, in_pile, in_list):
    pile, known = write_fasta(tmp_path / "all.fa", in_pile, range(40)), tmp_path / "known.txt"
    headers = [in_list.format(k) for k in range(10)]
    for lines in ([f">{header}" for header in headers], [header.split()[0] for header in headers]):
        known.write_text("\n".join(lines), encoding="utf-8")
        assert ranked_rows(known, pile) == list(range(11, 41))


@pytest.mark.parametrize("separator", [", ", " ", ";"])
@pytest.mark.parametrize("form", ["Q{:05}", "NP_4{:05}.1", "UniRef50_Q{:05}"])
def test_accessions_may_stand_side_by_side(tmp_path, form, separator):
    pile, known = write_fasta(tmp_path / "all.fa", form, range(40)), tmp_path / "known.txt"
    known.write_text(separator.join(map(form.format, range(10))))
    assert ranked_rows(known, pile) == list(range(11, 41))


def test_headers_may_have_lost_their_sign(tmp_path):
    pile, known = write_fasta(tmp_path / "all.fa", REFSEQ[0], range(40)), tmp_path / "known.txt"
    known.write_text("\n".join(map(REFSEQ[0].format, range(10))))
    assert ranked_rows(known, pile) == list(range(11, 41))


@pytest.mark.parametrize("forms", [UNIPROT, REFSEQ], ids=["UniProt", "RefSeq"])
def test_known_sequences_from_tcdb_are_no_finds(tmp_path, forms):
    pile = write_fasta(tmp_path / "all.fa", forms[0], range(8, 40))  # It has only two of them.
    known = write_fasta(tmp_path / "known.fa", forms[-1], range(10))
    assert ranked_rows(known, pile) == list(range(3, 33))


def test_an_id_that_the_pile_has_names_no_other_version(tmp_path):
    ids = [f"ABC{10000 + k // 2}.{1 + k % 2}" for k in range(40)]
    pile = {"id": ids, "x": RNG.normal(size=40)}
    assert ranked_rows(ids[:20:2], pile) == [*range(2, 21, 2), *range(21, 41)]


def test_another_line_of_an_order_is_not_meant():
    ids = [f"PO{100000 + k}.1" for k in range(40)]
    pile = {"id": ids, "x": RNG.normal(size=40)}
    with pytest.warns(InputWarning, match="1 of 11 ids not found"):
        assert ranked_rows([*ids[:10], "PO100020.3"], pile) == list(range(11, 41))


@pytest.mark.parametrize(
    "form",
    ["gi|5|ref|NC_000913.3|:{}-900", "gb|CP000900.1|_{}", "NP_400000.1{}"],
    ids=["parts of a genome", "genes of a genome", "versions"],
)
def test_sequences_that_share_an_accession_stay_apart(tmp_path, form):
    pile = write_fasta(tmp_path / "all.fa", form, range(40))
    known = write_fasta(tmp_path / "known.fa", form, range(10))
    found = discover(positive=known, unlabeled=pile, roles={"id": "id"}, learner="svm")
    assert sorted(found.ranked["row"].to_pylist()) == list(range(11, 41))


def test_an_isoform_is_another_protein(tmp_path):
    pile, known = write_fasta(tmp_path / "all.fa", "Q{:05}", range(40)), tmp_path / "known.txt"
    known.write_text("\n".join([*map("Q{:05}".format, range(10)), "Q00020-2"]))
    with pytest.warns(InputWarning, match="1 of 11 ids not found.*Q00020-2"):
        assert ranked_rows(known, pile) == list(range(11, 41))


@pytest.mark.parametrize("spelling", ["NP_400020", "NP_400020.9", "ref|NP_400020.1|"])
def test_a_verdict_finds_its_protein_in_any_spelling(tmp_path, spelling):
    pile = write_fasta(tmp_path / "all.fa", REFSEQ[0], range(40))
    known, sheet = [f"NP_4{k:05}" for k in range(10)], {"id": [spelling], "verdict": ["no"]}
    found = discover(positive=known, unlabeled=pile, reviewed=sheet, learner="svm")
    assert sorted(found.ranked["row"].to_pylist()) == [*range(11, 21), *range(22, 41)]
    with Review.create(None, positive=known, unlabeled=pile, learner="svm") as review:
        review.record(sheet)
        assert review.export("log")["id"].to_pylist() == ["NP_400020.1"]


def test_a_log_follows_a_raised_version_into_a_new_review(tmp_path):
    known = [f"NP_4{k:05}" for k in range(10)]
    first = write_fasta(tmp_path / "first.fa", REFSEQ[0], range(40))
    with Review.create(None, positive=known, unlabeled=first, learner="svm") as review:
        review.record({"id": ["NP_400020.1"], "verdict": ["no"]})
        log = review.export("log")
    later = write_fasta(tmp_path / "later.fa", REFSEQ[2], reversed(range(40)))
    with Review.create(None, positive=known, unlabeled=later, reviewed=log) as review:
        assert review.export("log")["id"].to_pylist() == ["NP_400020.3"]
