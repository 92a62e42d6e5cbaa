"""Summaries compile with pdflatex and booktabs alone, and the pages hold every row."""

import re
import shutil
import subprocess
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from pylatexenc.latexencode import get_builtin_uni2latex_dict

from masvm import MASVM, LinearSVM
from masvm._report.latex import escape
from masvm._report.tables import Summary, Table

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs pdflatex and pdftotext, which .ci/run installs",
)
NAMES = ["TNF-α", "age ≥ 65", "größe", "возраст", "年龄", "x̄", "CO₂ (µg/m³)", "Þór"]  # noqa: RUF001


@pytest.fixture
def typeset(tmp_path):
    def compile_and_read(body):
        """Return the text that lies on the paper."""
        (tmp_path / "a.tex").write_text(
            r"\documentclass[12pt]{article}\usepackage{booktabs}"
            f"\\tracinglostchars=3\n\\begin{{document}}\n{body}\n\\end{{document}}\n",
            encoding="utf-8",
        )
        options = {"cwd": tmp_path, "capture_output": True, "encoding": "utf-8"}
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a.tex"]
        run = subprocess.run(command, errors="replace", **options)
        assert run.returncode == 0, run.stdout[-1500:]
        assert r"Overfull \vbox" not in run.stdout
        return subprocess.run(["pdftotext", "-layout", "a.pdf", "-"], check=True, **options).stdout

    return compile_and_read


def numbers(text):
    return Counter(re.findall(r"\d+\.\d+", text))


@needs_tex
def test_seventy_slopes_with_any_names_all_reach_the_page(typeset):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 70)), columns=NAMES + [f"g_{j}" for j in range(62)])
    y = X.iloc[:, :8].sum(axis=1) + 4 * rng.normal(size=300) > 0
    summaries = [LinearSVM(y, X).fit().summary(None), MASVM(y, X[NAMES]).fit().summary()]
    page = typeset("\n\n".join(summary.as_latex() for summary in summaries))
    assert numbers(page) >= numbers("\n".join(summary.as_text() for summary in summaries))
    assert numbers(page).total() > 6 * 70
    for name in [*NAMES[:2], "vozrast", "NianLing"]:
        assert name in page


@needs_tex
@pytest.mark.parametrize("center", [True, False])
def test_a_long_table_breaks_across_pages(typeset, center):
    table = Table("Long", ["term", "coef"], [[f"row{j}", j + 0.5] for j in range(200)])
    page = typeset(table.as_latex_tabular(center))
    assert re.findall(r"row(\d+)", page) == [str(j) for j in range(200)]


@needs_tex
def test_every_character_that_has_a_command_compiles(typeset):
    characters = [c for c in map(chr, get_builtin_uni2latex_dict()) if c.isprintable()]
    characters += "سنאב😀ก한\U00020000"
    lines = [rf"\noindent {escape(c + 'a' + c)} {j}.5\par" for j, c in enumerate(characters)]
    assert len(re.findall(r"\d\.5$", typeset("\n".join(lines)), re.MULTILINE)) == len(lines)


@needs_tex
def test_markup_in_any_place_stays_text(typeset):
    rng, alphabet = np.random.default_rng(0), list("a1 \n\t,;\"'`<>&$%#_{}[]\\^~=+-@*|é龄")
    texts = ["".join(rng.choice(alphabet, rng.integers(1, 9))) for _ in range(60)]
    texts += [r"\input{absent}", r"\end{document}", r"龄\fi", "[1]", "*"]
    summaries = [
        Summary(text, [(text, text)], [Table(text, [text, "x"], [[text, 7.25]] * 2)], [text])
        for text in texts
    ]
    page = typeset("\n\n".join(summary.as_latex() for summary in summaries))
    assert page.count("7.2500") == 2 * len(texts)
    assert "\\end{document}" in page


def test_unicode_engines_get_the_letters_themselves():
    assert escape("a_年龄") == r"a\_{\ifdefined\Umathchar 年龄\else NianLing\fi}"
    assert escape("e\u0301") == escape("é") == r"{\'e}"
