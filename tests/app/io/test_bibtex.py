"""BibTeX's strings, comments and formulas, and entries that break its rules."""

import pytest

from pu_svm._app.io.readers import bibtex
from pu_svm.exceptions import InputError

ENTRY = "@article{key,\n title = {Moss on roofs},\n year = 2019\n}\n"
OLD = "@article{old,\n title = {Wasps}\n}\n"


@pytest.mark.parametrize(
    "content",
    [
        '@article{key, title = "Moss " # {on} # " roofs", year = 20 # 19}',
        '@string{M = "Moss"}\n@STRING(t = m # " on roofs")\n@article{key, title = T, year = 2019}',
        '@string{t = "Wasps"}\n@string{t = {Moss on roofs}}\n@article{key, title = t, year = 2019}',
        '@article(key, title = "Moss on roofs", note = {:)}, year = 2019)',
        "@ article\n{key, title = {Moss on roofs}, year = 2019}",
        f'@preamble{{"\\newcommand{{\\a}}{{b}}" # "%"}}\n{ENTRY}',
        f"@comment{{\n{OLD}{OLD}}}\n{ENTRY}@Comment{{jabref-meta: {{a}};}}",
        f'@comment{{5" or 50%}} {ENTRY}',
        "".join(f"% {line}\n" for line in OLD.splitlines()) + ENTRY + "%@misc{a, title = {b}}",
        ENTRY.replace(" year", " % title = {Wasps},\n year").replace("2019", "2019 % or 2018, }"),
        f"Saved by hand.\n{ENTRY}}}\nThat is all.",
    ],
    ids=range(11),
)
def test_each_way_to_write_an_entry_gives_that_entry_alone(load, content):
    rows = load("t.bib", content)
    assert (list(rows.texts("title")), list(rows.texts("year"))) == (["Moss on roofs"], ["2019"])


def test_months_are_known_and_other_names_stand_for_themselves(load):
    rows = load("t.bib", '@article{key, month = jan # "/" # Feb, journal = jmlr}')
    assert "month: January/February" in rows.texts("ris")[0]
    assert rows.texts("journal")[0] == "jmlr"


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"CO$_2$, H$_{2}$O, $^{14}$C, ^{13}C and Ca$^{2+}$", "CO2, H2O, 14C, 13C and Ca2+"),
        (
            r"10$^5$, $10^{-3}$, 10\textsuperscript{4}, m\textsuperscript{2}",
            "10^5, 10^-3, 10^4, m2",
        ),
        (r"$\beta$x, $ \delta $, 25$^\circ$C, $\frac{1}{2}$", "βx, δ, 25°C, 1/2"),
        (r"$n$ of $k = 3$, p$<$0.05 and $5\% \pm 1$", "n of k = 3, p<0.05 and 5% ±1"),
        (r"It cost $5 & CO$_2$ rose", "It cost $5 & CO2 rose"),
        (r"{\em Apis}, \emph{mel} by D.~Ash, \$x\$", "Apis, mel by D. Ash, $x$"),
        ("$20/day vs. $30/day, or 5$ each", None),
        (r"one\par two", "one two"),
        ("$" + r"\sqrt[" * 45 + "$", r"\sqrt[" * 45),
        ("$5-$10, US$ 3 or US$4, 50% of a_b & ~3 #1", None),
        (r"one and\or two", None),
        ("rose by 5\n% in all, n = 3", "rose by 5 % in all, n = 3"),
    ],
)
@pytest.mark.parametrize("form", ["{{{}}}", '"{}"'])
def test_formulas_become_text_and_bare_signs_stay(load, form, latex, text):
    rows = load("t.bib", f"@article{{key,\n abstract = {form.format(latex)}\n}}")
    assert rows.texts("abstract")[0] == (text or latex)


@pytest.mark.parametrize(
    "field",
    [
        "{cover in (0, 1} rose},",
        "{cover in {0, 1) rose},",
        "{cover rose}},",
        "{cover} and {height},",
        '"a 5" pot",',
        "{cover}, and height",
        "{no comma}",
        "2019",
    ],
)
def test_an_entry_that_breaks_the_rules_is_named(load, field):
    broken = f"@article{{bad,\n abstract = {field}\n title = {{Moss}}\n}}\n"
    with pytest.raises(InputError, match=r"line 5: not a BibTeX entry: '@article\{bad'"):
        load("t.bib", ENTRY + broken + ENTRY)


def test_a_comment_that_is_never_closed_hides_no_entry(load):
    with pytest.raises(InputError, match="line 5: the @comment is never closed"):
        load("t.bib", f"{ENTRY}@comment{{\n{ENTRY}")


def test_a_long_string_is_filled_in(load):
    rows = load("t.bib", f'@string{{s = "{"moss " * 999}wall"}}\n@article{{key, abstract = s}}')
    assert rows.texts("abstract")[0] == "moss " * 999 + "wall"


@pytest.mark.parametrize(
    "uses",
    ["@string{s = s # s}\n" * 60, "@misc{a, note = s}\n" * 200, f"@misc{{a, {'b = s,' * 200}}}"],
    ids=["doubling", "many entries", "many fields"],
)
def test_strings_cannot_fill_memory(load, monkeypatch, uses):
    monkeypatch.setattr(bibtex, "_FREE_COPIES", 10**5)
    with pytest.raises(InputError, match=r"line \d+: .*@strings .* limit"):
        load("t.bib", f'@string{{s = "{"x" * 1000}"}}\n{uses}')


def test_a_record_with_its_strings_has_the_limit_of_any_record(load, monkeypatch):
    monkeypatch.setattr(bibtex, "MAX_LINE_LENGTH", 1500)
    with pytest.raises(InputError, match=r"line 2: the record, .* is longer than the limit"):
        load("t.bib", f'@string{{s = "{"x" * 1000}"}}\n@misc{{a, note = s # s}}')


def test_odd_names_and_text_between_entries(load):
    text = '@ARTICLE{a,\ntitle={A},\nfunding_text\xa01={x}}\nNote: x = "open\n@book{b, title={B}}'
    assert load("t.bib", text).texts("title").tolist() == ["A", "B"]
