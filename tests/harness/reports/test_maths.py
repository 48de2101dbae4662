"""Whatever passes as a formula can be set in every format, and carries nothing else into them."""

import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from robustcvx import InputError
from robustcvx.harness.reports.latex_text import escape
from robustcvx.harness.reports.maths import COMMANDS, as_plain, parse, require_valid

SYMBOLS = [one for one in COMMANDS if not re.search("frac|sqrt|hat|tilde|bar|math|text", one)]
SYMBOLS += [*"x1+-=<>()[]/,.:;!'*|ε", r"\text{a b}", r"\mathbf{x1}", r"\mathcal{NB}"]
SHAPES = ["{0} {1}", "{{{0}}}^{{{1}}}", "{{{0}}}_{{{1}}}^2", r"\frac{{{0}}}{{{1}}}"]
SHAPES += [r"\sqrt{{{0}}}", r"\hat{{{0}}}", r"\bar{{{0}}}_1"]
FORMULAS = st.recursive(
    st.sampled_from(SYMBOLS),
    lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner),
    max_leaves=4,
).filter(lambda source: source.count("{") < 7)


def test_every_symbol_is_one_that_matplotlib_has():
    assert MathTextParser("path").parse(f"${parse(' '.join(SYMBOLS)).tex}$").width > 0


@given(FORMULAS)
def test_a_formula_is_set_in_a_figure_and_in_the_page(source):
    formula = parse(source)
    assert MathTextParser("path").parse(f"${formula.tex}$").width >= 0
    markup = ElementTree.fromstring(formula.mathml.replace("&nbsp;", " "))
    assert all(
        re.fullmatch("m(row|i|n|o|text|su[bp]+|subsup|frac|sqrt|over)", one.tag)
        for one in markup.iter()
    )


@pytest.mark.parametrize(
    "source",
    [
        r"\input{a}",
        r"\text{\input{a}}",
        "^^5cinput",
        r"x}\input{a}{",
        "x%",
        "a&b",
        "#1",
        r"\\",
        "x^1^2",
    ],
)
def test_what_is_not_maths_is_refused_and_else_stays_text(source):
    with pytest.raises(InputError, match=re.escape(f"In ${source}$")):
        require_valid(f"${source}$")
    assert escape(f"${source}$", has_maths=True) == escape(f"${source}$")


def test_a_terminal_gets_plain_text():
    assert as_plain(r"\$5 for $\sqrt{d/n} \le \frac{\delta}{2}$", True) == "$5 for √(d/n)≤δ/2"
