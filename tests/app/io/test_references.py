import pyarrow as pa
import pytest

from pu_svm._app.io.readers import tagged
from pu_svm._app.io.writing import columns_needed, write_table
from pu_svm._base import source
from pu_svm.exceptions import InputError, InputWarning

RIS = """Provider: a database

TY  - JOUR
T1  - Pores of the
membrane
AU  - Ash, A.
AU  - Birch, B.
N2  - First part.
N2  - Second part.
KW  - pores
ions
Y1  - 2019///
JF  - Pore Letters
VL  - 4
IS  - 2
SP  - 11
EP  - 19
DO  - https://doi.org/10.1000/Pore.1
UR  - https://pubmed.ncbi.nlm.nih.gov/123/
Z9  - a field of its own
ER  -

TY  - BOOK
TI  - No abstract
ER  -
"""
MEDLINE = """
PMID- 123
OWN - NLM
DP  - 2019 Mar
TI  - Pores of the
      membrane
LID - S01 [pii]
LID - 10.1000/Pore.1 [doi]
AB  - First part.
      Second part.
FAU - Ash, A.
AU  - Ash A
FAU - Birch, B.
AU  - Birch B
JT  - Pore Letters
VI  - 4
IP  - 2
PG  - 11-19
MH  - pores
OT  - ions

PMID- 124
TI  - No abstract
"""
FIRST = {
    "title": "Pores of the membrane",
    "abstract": "First part. Second part.",
    "keywords": "pores; ions",
    "authors": "Ash, A.; Birch, B.",
    "year": "2019",
    "journal": "Pore Letters",
    "doi": "10.1000/Pore.1",
    "pmid": "123",
    "type": "JOUR",
    "url": "https://pubmed.ncbi.nlm.nih.gov/123/",
    "volume": "4",
    "issue": "2",
    "pages": "11-19",
}
WOS = """FN A database
VR 1.0
PT J
AU Ash, A.
   Birch, B.
TI Pores of the
   membrane
SO Pore Letters
DE pores
ID ions
AB First part.
   Second part.
CR Cited, 2001
VL 4
IS 2
BP 11
EP 19
DI 10.1000/Pore.1
PY 2019
PM 123
TC 7
ER

PT B
TI No abstract
ER

EF"""
BIBTEX = r"""% Exported by hand
@string{letters = "Pore Letters"}
@comment{not an entry}

@Article{same,
  Title = {Pores of the {membrane}},
  author = "Ash, A. and
     Birch, B.",
  abstract = {First part.
Second part.},
  keywords = {pores, ions},
  journal = Letters, year = 2019, volume = {4}, number = {2}, pages = {11--19},
  doi = {10.1000/Pore.1}, pmid = {123},
  url = {https://pubmed.ncbi.nlm.nih.gov/123/},
  publisher = {Ash}, publisher = {Birch},
}
@book{same, title = {No abstract}}
"""


def first(rows):
    return {name: rows.texts(name)[0] for name in rows.columns if name != "ris"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["t.ris", "t.txt"])
@pytest.mark.parametrize(
    "content",
    [
        RIS,
        RIS.replace("  -", " -"),
        RIS.replace("\n", "\r\n").encode("utf-16"),
        RIS.replace("T1  - ", "T1  -"),
        RIS.replace("T1  - ", "T1\xa0\xa0-\xa0").replace("Y1  -", "Y1 \u2013"),
        RIS.replace("TY  - JOUR\n", ""),
        RIS.replace("TY  - JOUR\n", "").replace("KW  -", "TY  - JOUR\nKW  -"),
        MEDLINE,
        MEDLINE.replace("TI  - ", "TI\xa0\xa0\u2013 ").replace("      Second", "Second"),
        MEDLINE.replace("\n", "\n\n"),
        WOS,
        BIBTEX,
    ],
    ids=range(12),
)
def test_every_export_gives_the_same_columns(load, name, content):
    rows = load(name, content)
    expected = FIRST | {"url": ""} if rows.format == "wos" else FIRST
    assert (first(rows), len(rows), rows.is_references) == (expected, 2, True)
    assert rows.texts("abstract")[1] == ""


@pytest.mark.parametrize(
    ("content", "kept"),
    [(RIS, "Z9  - a field of"), (MEDLINE, "OWN: NLM"), (BIBTEX, "publisher: Birch")],
    ids=range(3),
)
def test_records_go_back_with_their_own_fields(load, tmp_path, content, kept):
    rows = load("in.txt", content)
    columns = {name: rows.arrow(name) for name in columns_needed("o.ris", rows.columns)}
    write_table(tmp_path / "o.ris", [pa.table({"rank": [1, 2]} | columns)])
    again = load("o.ris")
    assert (first(again), len(again)) == (FIRST, 2)
    assert kept in again.texts("ris")[0]
    assert again.texts("ris")[1].endswith("N1  - rank: 2")


def test_a_table_with_titles_becomes_records(load, tmp_path):
    table = {name.title(): [text, "x\nER  - \nTY  - JOUR"] for name, text in FIRST.items()}
    write_table(tmp_path / "o.ris", [pa.table(table)])
    assert (first(load("o.ris")), len(load("o.ris"))) == (FIRST, 2)
    with pytest.raises(InputError, match="a column 'title'"):
        write_table(tmp_path / "none.ris", [pa.table({"x": [1]})])
    assert not (tmp_path / "none.ris").exists()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("parts", [(RIS, MEDLINE), (MEDLINE, RIS), (RIS[:-1], RIS[22:])])
def test_exports_that_were_joined(load, parts):
    assert load("t.txt", "".join(parts)).texts("title").tolist()[::2] == [FIRST["title"]] * 2


def test_no_record_is_lost_in_silence(load):
    with pytest.warns(InputWarning, match="line (3|22): the record has no ER line"):
        assert len(load("t.ris", RIS.replace("ER  -\n", ""))) == 2
    assert len(load("t.ris", RIS.replace("TY  - BOOK\n", ""))) == 2
    with pytest.raises(InputError, match="line 1: the record neither starts with TY nor ends"):
        load("t.ris", "TI  - One\n\nTI  - Two\n")
    with pytest.warns(InputWarning, match="line 3: the record has no ER line"):
        assert len(load("t.txt", WOS.replace("ER\n", "", 1))) == 2
    with pytest.raises(InputError, match=r"line 24: .* does not start with a PT line"):
        load("t.txt", WOS.replace("PT B\n", ""))
    with pytest.raises(InputError, match="line 5: not a BibTeX entry"):
        load("t.bib", BIBTEX.replace("{membrane}", "{membrane"))
    with pytest.raises(InputError, match="holds no references"):
        load("t.bib", "no entries\n")


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
@pytest.mark.parametrize(
    ("name", "n_records"),
    [
        *((f"{tool}.ris", 10) for tool in ("endnote", "rayyan", "scopus", "zotero")),
        ("pubmed.ris", 50),
        ("pubmed-set.nbib", 75),
        ("baseline.xlsx", 100),
        ("baseline_embase.xlsx", 10),
    ],
)
def test_real_exports(load, data_dir, name, n_records):
    rows = load(data_dir / "references" / name)
    assert len(rows) == n_records
    assert all(rows.texts("title"))
    assert sum(doi.startswith("10.") for doi in rows.texts("doi")) >= 0.8 * n_records


@pytest.mark.parametrize("line", ["ER - positive tumours", "OR - 1.4", "CT - a scan"])
def test_a_wrapped_line_that_looks_like_a_tag_stays_in_the_abstract(load, tmp_path, line):
    rows = load("t.ris", f"TY  - JOUR\nAB  - Start\n{line}\nand end\nTI - Pores\nER  - \n")
    write_table(tmp_path / "o.ris", [pa.table(dict(rows.columns))])
    for own in (rows, load("o.ris")):
        assert (own.texts("abstract")[0], own.texts("title")[0]) == (
            f"Start {line} and end",
            "Pores",
        )


DAMAGE = {
    "colours": lambda line: f"\x1b[1;32m{line}\x1b[0m",
    "a coloured tag": lambda line: f"\x1b[01;31m\x1b[K{line[:2]}\x1b[m\x1b[K{line[2:]}",
    "no-break spaces": lambda line: line.replace(" ", "\xa0", 1),
    "narrow spaces": lambda line: line.replace(" ", "\u202f", 1),
    "a tab": lambda line: line.replace(" ", "\t", 1),
    "a byte order mark": lambda line: f"\ufeff{line}",
    "a space of no width": lambda line: f"\u200b{line}",
    "padding": lambda line: f"\0{line}\0",
    "an indent": lambda line: f" {line}",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("format", ["ris", "medline", "wos"])
def test_no_field_is_lost_to_what_cannot_be_seen(load, format, damage):
    content = {"ris": RIS, "medline": MEDLINE, "wos": WOS}[format]
    expected = first(load("t.txt", content))
    lines = content.split("\n")
    for at in (at for at, line in enumerate(lines) if line[:2].isupper()):
        damaged = "\n".join([*lines[:at], DAMAGE[damage](lines[at]), *lines[at + 1 :]])
        rows = load("t.txt", damaged, format=format)
        assert (first(rows), rows.texts("title")[1:].tolist()) == (expected, ["No abstract"])


def test_a_wrapped_line_of_medline_that_lost_its_indent_stays_in_the_abstract(load):
    rows = load("t.nbib", "PMID- 1\nAB  - Of\nHIV-1 and\nSARS-CoV-2.\nCOIS- None\n\nPage 2\n")
    assert rows.texts("abstract")[0] == "Of HIV-1 and SARS-CoV-2."
    assert rows.texts("ris")[0].endswith("COIS: None")


def test_a_tag_with_no_value_hides_no_other(load):
    blanks = "TI  -\nAB  - \xa0\nPY  - n.d.\nT2  -\nDO  - N/A\nDI  - 10.1000/Pore.1\nEP  -\nT1  -"
    content = RIS.replace("T1  -", blanks).replace("DO  - https", "M1  - https")
    assert first(load("t.ris", content)) == FIRST
    rows = load("t.nbib", "PMID- 1\nTI  -\nBTI - Pores\nFAU -\nAU  - Ash A\nDP  - Mar 2019\n")
    assert first(rows).items() >= {"title": "Pores", "authors": "Ash A", "year": "2019"}.items()


OVID_LINK = "L2  - http://ovidsp.ovid.com/ovidweb.cgi?T=JS&PAGE=reference&D={}&NEWS=N&AN=123"


@pytest.mark.parametrize(
    ("lines", "pmid"),
    [
        ("DB  - Ovid MEDLINE(R) ALL\nID  - 123", "123"),
        ("ID  - 123\n" + OVID_LINK.format("medp"), "123"),
        ("DB  - Embase\nID  - 123\n" + OVID_LINK.format("emed20"), ""),
        ("DB  - APA PsycInfo\nID  - 2021-12345-001\n" + OVID_LINK.format("psyc18"), ""),
        ("DB  - Medline\nUR  - https://www.embase.com/search/results?id=L9\nC5  - 123", "123"),
        ("DB  - Scopus\nC2  - 123", "123"),
        ("AN  - CN-00000009\nC3  - PUBMED 123", "123"),
        ("DB  - PubMed\nID  - 7", ""),
    ],
)
def test_each_database_has_its_place_for_the_pmid(load, lines, pmid):
    assert load("t.ris", f"1. \nTY  - JOUR\n{lines}\nER  -  \n").texts("pmid")[0] == pmid


def test_ebsco_keeps_the_doi_in_l3(load):
    assert load("t.ris", "TY  - JOUR\nL3  - 10.1000/x\nER  - \n").texts("doi")[0] == "10.1000/x"


def test_eric_has_no_pmids(load):
    record = "OWN - ERIC\nTI  - Pores\nOID - EJ1\nAID - http://dx.doi.org/10.1000/x\nOT  - ions\n\n"
    rows = load("t.txt", record * 3)
    found = [rows.texts(name).tolist() for name in ("title", "doi", "pmid", "keywords")]
    assert found == [["Pores"] * 3, ["10.1000/x"] * 3, [""] * 3, ["ions"] * 3]


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"M{\"u}ller, \'{E}. \c{c}a \ss{}", "Müller, É. ça ß"),
        (
            r"50% of cases cost $5 & more, or 5\% \& less",
            "50% of cases cost $5 & more, or 5% & less",
        ),
        (
            r"\textit{Apis} and $\alpha$-amylase, p {\textless} 0.05",
            "Apis and \u03b1-amylase, p < 0.05",
        ),
    ],
)
def test_latex_becomes_text_and_none_is_lost(load, latex, text):
    assert load("t.bib", f"@article{{key,\n title = {{{latex}}}\n}}").texts("title")[0] == text


def test_a_group_is_one_author_in_bibtex(load):
    rows = load("t.bib", "@article{key, author = {{Food and Drug Office} and Ash, A.}}")
    assert rows.texts("authors")[0] == "Food and Drug Office; Ash, A."


@pytest.mark.parametrize("start", ["TY  - JOUR\n", "PT J\nAU Ash\n", "@article{a, b = {\n"])
def test_a_record_has_a_limit(load, monkeypatch, start):
    for module in (source, tagged):
        monkeypatch.setattr(module, "MAX_LINE_LENGTH", 1000)
    with pytest.raises(InputError, match="line 1: the record is longer than the limit"):
        load("t.ris", start + "AB  - words\n" * 200)


def test_a_databases_own_column_names_become_fields(tmp_path):
    table = pa.table({"Article Title": ["Pores"], "Publication Year": ["2019"]})
    write_table(
        path := tmp_path / "t.ris", [table.select(columns_needed(path, table.schema.names))]
    )
    assert path.read_text().splitlines()[1:3] == ["TI  - Pores", "PY  - 2019"]


def test_text_that_sticks_to_an_er_ends_no_record(load):
    rows = load("t.ris", "TY  - JOUR\nAB  - One\nER  -{\nTY two\nTI  - Pores\nER  -\t\n")
    assert rows.texts("title").tolist() == ["Pores"]


def test_a_record_is_written_with_what_its_row_gained(load, tmp_path):
    own = "TY  - JOUR\nTI  - Pores\nAB  - Short,\ncut\nPY  - 2019\nZ9  - its own"
    gained = {
        "abstract": "A fuller abstract",
        "doi": "10.1000/x",
        "pmid": "123",
        "keywords": "a; b",
    }
    table = {name: [text] for name, text in (gained | {"year": "2020", "ris": own}).items()}
    write_table(tmp_path / "o.ris", [pa.table(table)])
    rows = load("o.ris")
    assert first(rows).items() >= (gained | {"title": "Pores", "year": "2019"}).items()
    assert "Z9  - its own" in rows.texts("ris")[0]


def test_a_record_of_a_blank_type_is_written_as_one(load, tmp_path):
    write_table(
        tmp_path / "o.ris", [pa.table(dict(load("t.ris", "TY  -\nTI  - A\nER  -\n").columns))]
    )
    assert load("o.ris").texts("title").tolist() == ["A"]


def test_endnotes_tags(load):
    text = (
        "%0 Book Section\n%T Moss on\nwalls\n%A Ash, A.\n%A Birch, B.\n%D 2019\n%B Walls\n%V 4\n"
        "%P 11-19\n%K moss\nwalls; brick\n%X Cover rose by 5\n\n% in rain.\n%R 10.5555/1\n"
        "%M 31000001\n%~ PubMed\n%G eng\n\n%0 Journal Article\n%T Ferns"
    )
    rows = load("t.enw", text)
    first = {name: rows.texts(name)[0] for name in rows.columns}
    assert "N1  - %G: eng" in first.pop("ris")
    assert first == {
        "title": "Moss on walls", "abstract": "Cover rose by 5 % in rain.", "type": "CHAP",
        "keywords": "moss; walls; brick", "authors": "Ash, A.; Birch, B.", "year": "2019",
        "journal": "Walls", "doi": "10.5555/1", "pmid": "31000001", "url": "", "volume": "4",
        "issue": "", "pages": "11-19",
    }  # fmt: skip
    assert (rows.texts("title")[1], rows.line.tolist()) == ("Ferns", [1, 20])
    with pytest.raises(InputError, match="line 1: the record does not start with a %0"):
        load("t.enw", "%T Ferns\n")


@pytest.mark.parametrize("rest", ["%0 Book\n%T Ferns\n", "\nTY  - JOUR\nTI  - Ferns\nER  - \n"])
def test_a_record_that_is_joined_to_endnotes_is_not_lost(load, rest):
    with pytest.raises(InputError, match="line 4: another record has begun"):
        load("t.txt", "%0 Book\n%T Moss\n%D 2019" + rest)
