"""Each database's table, from its header to a merged row and back out as RIS.

The headers are those of real exports, less columns that could not be taken for a field.
"""

import csv
import random

import pyarrow as pa
import pytest

from pu_svm import Review, discover
from pu_svm._app.io.writing import write_table

pytestmark = pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")

OVID = "ORN=1|VN=Ovid Technologies|TI={title}.|AB={abstract}|AU={au_ovid}|IS=1234-5678|EP=20190101|"
# Each column is followed by what it holds, if anything.
TABLES = {
    "Scopus": "Authors={au}|Author full names=Ash, Ann (1)|Author(s) ID=1; 2|Title={title}"
    "|Year=2019|Source title=Pore Letters|Volume=4|Issue=2|Art. No.|Page start={page}"
    "|Page end={end}|DOI={doi}|Abstract={abstract}|Author Keywords=pores|Index Keywords=ions"
    "|PubMed ID={pmid}|Source=Scopus|EID=2-s2.0-{page}",
    "Web of Science": "Authors={au}|Author Full Names=Ash, Ann|Article Title={title}"
    "|Source Title=Pore Letters|Author Keywords|Keywords Plus=pores; ions|Abstract={abstract}"
    "|Publication Date=MAR 14|Publication Year=2019|Volume=4|Issue=2|Start Page={page}"
    "|End Page={end}|DOI={doi}|DOI Link|Pubmed Id={pmid}",
    "Web of Science, tags": "PT=J|AU={au}|AF=Ash, Ann|TI={title}|SO=Pore Letters|DE=pores|ID=ions"
    "|AB={abstract}|PY=2019|VL=4|IS=2|BP={page}|EP={end}|DI={doi}|PM={pmid}|UT=WOS:{page}",
    "PubMed": "PMID={pmid}|Title={title}|Authors={au_pubmed}|Citation=Pore Lett. 2019"
    "|First Author=Ash A|Journal/Book=Pore Letters|Publication Year=2019|PMCID=PMC7|DOI={doi}",
    "Embase": "Title={title}|Original Title|Author Names={au_pubmed}|Source=Pore Letters (2019) 4:2"
    "|Source title=Pore Letters|Publication Year=2019|Volume=4|Issue=2|First Page={page}"
    "|Last Page={end}|Date of Publication=1 Mar 2019|Abstract={abstract}|Author Keywords"
    "|Emtree Drug Index Terms|Emtree Medical Index Terms (Major Focus)=pores"
    "|Emtree Medical Index Terms=pores, ions|Medline PMID={pmid}|DOI={doi}",
    "Ovid MEDLINE": OVID + "DB=Ovid MEDLINE(R)|UI={pmid}|KF|MH=pores\n\nions|DO={doi_link}"
    "|PM=https://www.ncbi.nlm.nih.gov/pmc/articles/PMC7{page}"
    "|SO=Pore Letters. 4(2):{page}-{end}, 2019 Mar 14.",
    "Ovid MEDLINE, by parts": OVID + "DB=Ovid MEDLINE(R)|UI={pmid}|NJ=Pore Letters|DP=2019 Mar"
    "|VI=4|IP=2|PG={page}-{end}|DO={doi_link}",
    "Ovid Embase": OVID + "DB=Embase|UI=20{pmid}|KW=pores|MH=ions|DO={doi_link}"
    "|PM={pmid} [http://www.ncbi.nlm.nih.gov/pubmed/?term={pmid}]"
    "|SO=Pore Letters. 4 (2) (pp {page}-{end}), 2019. Date of Publication: March 2019.",
    "Ovid, in lower case": "ui={pmid}|db=Ovid MEDLINE(R)|ti={title}|au={au_ovid}|do={doi}"
    "|kf=pores|mh=ions|so=Pore Letters. 4(2):{page}-{end}, 2019.",
    "EBSCO": "an=1{page}|title={title}|abstract={abstract}|publicationDate=20190314"
    "|contributors=Ash, A ; Birch, B|source=Pore Letters|subjects=pores ; ions|keywords"
    "|pageEnd={end}|pageStart={page}|volume=4|issue=2|doi={doi}",
    "EBSCO, classic": "Article Title={title}|Author={au}|Journal Title=Pore Letters"
    '|Publication Date=="3/14/2019"|Volume=4|Issue=2|First Page={page}|Page Count=9|DOI={doi}'
    "|Subjects=pores; ions|Keywords|Abstract={abstract}",
    "Cochrane": "CENTRAL ID=CN-{page}|Author(s)={au}|Title={title}|Source=Pore Letters|Year=2019"
    "|Abstract={abstract}|Volume=4|Issue=2|Pages={page}-{end}|PubMed ID=PUBMED {pmid}"
    "|Keywords=pores; ions|DOI={doi}",
    "CAB": "Title={title}|Authors={au}|Year of Publication=2019|Doi={doi}|Abstract Text={abstract}",
    "IEEE": "Document Title={title}|Authors={au}|Publication Title=Pore Letters"
    "|Publication Year=2019|Volume=4|Issue=2|Start Page={page}|End Page={end}|Abstract={abstract}"
    "|DOI={doi}|Author Keywords=pores|IEEE Terms=ions|Mesh_Terms",
    "Springer": "Item Title={title}|Publication Title=Pore Letters|Book Series Title"
    "|Journal Volume=4|Journal Issue=2|Item DOI={doi}|Authors={au}|Publication Year=2019",
    "Lens": "Lens ID=000-{page}|Title={title}|Date Published=2019-03-14|Publication Year=2019"
    "|Source Title=Pore Letters|Author/s={au}|Abstract={abstract}|Volume=4|Issue Number=2"
    "|Start Page={page}|End Page={end}|Keywords|MeSH Terms=pores; ions|PMID={pmid}|DOI={doi}",
    "Dimensions": "DOI={doi}|PMID={pmid}|Title={title}|Abstract={abstract}|MeSH terms=pores; ions"
    "|Source title/Anthology title=Pore Letters|PubYear=2019|Volume=4|Issue=2"
    "|Pagination={page}-{end}|Authors={au}",
    "OpenAlex": "id=W{page}|doi={doi_link}|title={title}|display_name={title}|publication_year=2019"
    "|type=article|primary_location.source.display_name=Pore Letters|biblio.volume=4"
    "|biblio.issue=2|biblio.first_page={page}|biblio.last_page={end}|abstract={abstract}"
    "|ids.pmid=https://pubmed.ncbi.nlm.nih.gov/{pmid}|authorships.author.display_name={au_bars}"
    "|keywords.display_name={keywords_bars}",
    "Zotero": "Key=K{page}|Publication Year=2019|Author={au}|Title={title}|DOI={doi}"
    "|Publication Title=Pore Letters|Abstract Note={abstract}|Pages={page}-{end}|Issue=2|Volume=4"
    "|Short Title|Type|Manual Tags|Automatic Tags=pores; ions|Number",
    "Covidence": "Title={title}|Authors={au}|Abstract={abstract}|Published Year=2019"
    "|Journal=Pore Letters|Volume=4|Issue=2|Pages={page}-{end}|DOI={doi}|Covidence #=#{page}|Tags",
    "Rayyan": "key=rayyan-{page}|title={title}|year=2019|journal=Pore Letters|volume=4|issue=2"
    "|pages={page}-{end}|authors=Ash, A and Birch, B|abstract={abstract}|doi={doi}"
    "|keywords=pores;ions|pubmed_id={pmid}",
}
NBIB = "PMID- {pmid}\nTI  - {title}\nAU  - Ash A\nDP  - 2019\nLID - {doi} [doi]\n\n"
WORDS = [a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in ("lon", "ter", "mix")]


def paper(k):
    words = random.Random(k).sample(WORDS, 30)
    return {
        "title": " ".join(words[:6]),
        "abstract": " ".join(words[6:]),
        "topic": "bees; pollen" if k < 20 else "; ".join(words[:2]),
        "doi": f"10.5555/{k}",
        "doi_link": f"https://dx.doi.org/10.5555/{k}",
        "pmid": str(31_000_000 + k),
        "page": str(100 + k),
        "end": str(109 + k),
        "au": "Ash, A; Birch, B",
        "au_pubmed": "Ash A, Birch B",
        "au_ovid": "Ash A\n\nBirch B",
        "au_bars": "Ash A|Birch B",
        "keywords_bars": "pores|ions",
    }


def write_csv(path, layout, numbers):
    columns = [column.partition("=") for column in layout.split("|")]
    with open(path, "w", newline="") as file:
        out = csv.writer(file)
        out.writerow(name for name, _, _ in columns)
        out.writerows([cell.format(**paper(k)) for _, _, cell in columns] for k in numbers)
    return path


def write_records(path, form, numbers):
    path.write_text("".join(form.format(**paper(k)) for k in numbers))
    return path


def export(review, path):
    write_table(path, [pa.table(review.export("all"))])


def assert_is_whole(rows, layout, k):
    """The RIS record of paper `k` has each field that the layout has."""
    own = paper(k)
    at = rows.texts("doi").tolist().index(own["doi"])
    found = {name: rows.texts(name)[at] for name in rows.columns}
    assert found["title"].rstrip(".") == own["title"]
    assert found["authors"].replace(",", "") == "Ash A; Birch B"
    assert found["year"] == "2019"
    for field, sign, value in [
        ("abstract", "{abstract}", own["abstract"]),
        ("journal", "Pore Letters", "Pore Letters"),
        ("pmid", "{pmid}", own["pmid"]),
        ("pages", "{end}", "{page}-{end}".format(**own)),
        ("volume", "{end}", "4"),
        ("issue", "{end}", "2"),
        ("keywords", "ions", "pores; ions"),
        ("keywords", "{keywords", "pores; ions"),
    ]:
        assert sign not in layout or found[field] == value, field


@pytest.mark.parametrize("database", TABLES)
@pytest.mark.parametrize("is_first", [True, False])
def test_a_table_merges_with_pubmeds_copies_and_leaves_as_ris(tmp_path, load, database, is_first):
    table = write_csv(tmp_path / "table.csv", TABLES[database], range(8))
    pubmed = write_records(tmp_path / "pubmed.nbib", NBIB, range(4, 10))
    files = [table, pubmed] if is_first else [pubmed, table]
    with Review.create(None, unlabeled=files, query=paper(0)["title"]) as review:
        assert review.flow()["duplicates"] == 4
        export(review, tmp_path / "out.ris")
    assert_is_whole(load("out.ris"), TABLES[database], 1)


def test_all_databases_in_one_review(tmp_path, load):
    layouts = list(TABLES.values())
    files = [write_csv(tmp_path / f"{k}.csv", own, [k, 50]) for k, own in enumerate(layouts)]
    with Review.create(None, unlabeled=files, query=paper(0)["title"]) as review:
        assert review.flow()["duplicates"] == len(files) - 1
        export(review, tmp_path / "out.ris")
    rows = load("out.ris")
    for k, layout in enumerate(layouts):
        assert_is_whole(rows, layout, k)


@pytest.mark.parametrize("database", [name for name in TABLES if "{pmid}" in TABLES[name]])
def test_pmids_name_the_known_rows(tmp_path, database):
    table = write_csv(tmp_path / "table.csv", TABLES[database], range(20))
    known = write_records(tmp_path / "known.txt", "{pmid}\n", range(4))
    with Review.create(None, positive=known, unlabeled=table) as review:
        assert review.status().n_known == 4


@pytest.mark.parametrize(
    ("citation", "place"),
    [
        ("St. Ann's Letters. (no pagination), 2021. Date of Publication: 2021.", "2021|||"),
        ("St. Ann's Letters. 548 (pp 34-56), 2004. Date of Publication: 2004.", "2004|548||34-56"),
        (
            "St. Ann's Letters. Conference: 2nd Meeting. Spain. 12 (Supplement 3) (no pagination),"
            " 2018.",
            "2018|12|Supplement 3|",
        ),
        ("St. Ann's Letters. 201(2-3):327-334, November 15, 2004.", "2004|201|2-3|327-334"),
        ("St. Ann's Letters. 157:e53, 2018 Jan.", "2018|157||e53"),
        ("St. Ann's Letters. Vol.4(2), Mar 2019, pp. 11-19.", "2019|4|2|11-19"),
    ],
)
def test_ovids_citation_gives_the_place(tmp_path, load, citation, place):
    table = write_csv(tmp_path / "table.csv", f"{OVID}SO={citation}", range(8))
    with Review.create(None, unlabeled=table, query=paper(0)["title"]) as review:
        export(review, tmp_path / "out.ris")
    rows = load("out.ris")
    found = [rows.texts(name)[0] for name in ("journal", "year", "volume", "issue", "pages")]
    assert found == ["St. Ann's Letters", *place.split("|")]


@pytest.mark.parametrize(
    "layout",
    [
        "title={title}|abstract={abstract}|keywords|subjects={topic}|doi={doi}",
        "Title={title}|Author Keywords=pores|Index Keywords={topic}|DOI={doi}",
        "TI={title}|AB={abstract}|DE|ID={topic}|DI={doi}",
        "Title={title}|Abstract|Abstract Note={topic}|DOI={doi}",
        "Title|Article Title={topic} {title}|Abstract={abstract}|DOI|Item DOI={doi}",
    ],
)
@pytest.mark.parametrize("are_ids", [True, False])
def test_no_column_hides_the_one_that_tells(tmp_path, layout, are_ids):
    title = "{topic} {title}" if "Article Title" in layout else "{title}"
    abstract = "{topic}" if "Abstract Note" in layout else "{abstract}"
    record = f"TY  - JOUR\nTI  - {title}\nAB  - {abstract}\nKW  - {{topic}}\nDO  - {{doi}}\nER  -\n"
    known = write_records(tmp_path / "known.txt", "{doi}\n" if are_ids else record, range(10))
    table = write_csv(tmp_path / "table.csv", layout, range(100))
    best = discover(positive=known, unlabeled=table).ranked["row"].to_pylist()[:10]
    assert sum(10 < row <= 20 for row in best) >= 8


def test_a_saved_model_reads_keywords_under_another_name(tmp_path):
    record = "TY  - JOUR\nTI  - {title}\nAB  - {abstract}\nKW  - {topic}\nDO  - {doi}\nER  -\n"
    known = write_records(tmp_path / "known.ris", record, range(10))
    pile = write_records(tmp_path / "pile.ris", record, range(10, 100))
    model = discover(positive=known, unlabeled=pile).model
    rows = {name: [paper(k)[name] for k in range(100)] for name in ("title", "abstract", "topic")}
    topics = rows.pop("topic")
    margins = model.margin(rows | {"keywords": [""] * 100, "subjects": topics})
    assert margins.tolist() == model.margin(rows | {"keywords": topics}).tolist()


def test_tags_keep_their_meaning_after_a_table_that_lacks_their_fields():
    papers = {name: [paper(k)[name] for k in range(20)] for name in ("title", "abstract", "topic")}
    first = {"Title": WORDS[:5], "Authors": ["Ash A."] * 5, "Source title": ["Pores"] * 5}
    ovid = {"UI": range(20), "TI": papers["title"], "AB": papers["abstract"]}
    ovid |= {"KW": papers["topic"], "MH": WORDS[:20]}
    with Review.create(None, unlabeled=[first, ovid], query=WORDS[0]) as review:
        texts = [name for name, role in review.roles.items() if role == "text"]
    assert texts == ["Title", "abstract", "keywords", "more_keywords"]


def test_a_table_of_measurements_may_have_two_of_ovids_names():
    table = {name: [(k * 37 % 101) / 7 for k in range(60)] for name in ("Ti", "UI", "Year")}
    with Review.create(None, table=table | {"label": [1, 0, 0] * 20}) as review:
        assert review.roles["Ti"] == "feature"


def test_a_pmid_that_a_spreadsheet_has_changed(tmp_path, load):
    pmids = ["31,000,001", "31 000 002", "31000003.0", "3.10E+07", "PMC31000005"]
    write_table(tmp_path / "out.ris", [pa.table({"title": WORDS[:5], "PMID": pmids})])
    assert load("out.ris").texts("pmid").tolist() == ["31000001", "31000002", "31000003", "", ""]


def test_a_later_search_brings_another_column_of_keywords(tmp_path):
    first = write_csv(tmp_path / "first.csv", TABLES["Rayyan"], range(10))
    with Review.create(None, unlabeled=first, query="pores") as review:
        review.add(write_csv(tmp_path / "later.csv", TABLES["EBSCO"], range(10, 20)))
        assert review.roles["subjects"] == "text"


def test_a_title_under_two_names_is_learnt_from_once(tmp_path):
    table = write_csv(tmp_path / "table.csv", TABLES["OpenAlex"], range(10))
    with Review.create(None, unlabeled=table, query="pores") as review:
        assert (review.roles["title"], review.roles["display_name"]) == ("text", "ignored")


def test_titles_of_any_length_are_compared(tmp_path):
    """Aligning these two word by word would take many minutes."""
    title = " ".join(WORDS[:3] * 10_000)
    form = "TY  - JOUR\nTI  - {}\nAB  - {abstract}\nDO  - {doi}\nER  - \n"
    records = [form.format(title + end, **paper(0)) for end in (" colour", " color")]
    records += [form.format(paper(k)["title"], **paper(k)) for k in range(1, 5)]
    (path := tmp_path / "long.ris").write_text("".join(records))
    assert Review.create(None, unlabeled=path, query=WORDS[0]).flow()["duplicates"] == 1
