"""Formulas between dollar signs, in a small part of LaTeX that every format can set.

A formula is parsed and written out again, so none of its source reaches a file unread.
"""

import html
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from robustcvx.core.errors import InputError, unknown_name

# TeX has no command for the letters that look like Latin ones.
GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ϵ": "epsilon",
    "ζ": "zeta", "η": "eta", "θ": "theta", "ι": "iota", "κ": "kappa", "λ": "lambda", "μ": "mu",
    "ν": "nu", "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma", "ς": "varsigma", "τ": "tau",
    "υ": "upsilon", "φ": "varphi", "ϕ": "phi", "χ": "chi", "ψ": "psi", "ω": "omega", "Γ": "Gamma",
    "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma", "Υ": "Upsilon",
    "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega",
}  # fmt: skip
SIGNS = {
    "±": "pm", "ℓ": "ell", "×": "times", "·": "cdot", "≤": "leq", "≥": "geq", "≈": "approx",
    "≠": "neq", "∞": "infty", "→": "to", "←": "leftarrow", "∈": "in", "‖": "Vert", "⪯": "preceq",
    "⪰": "succeq", "∝": "propto", "∇": "nabla", "∂": "partial", "⊗": "otimes", "∼": "sim",
    "≪": "ll", "≫": "gg", "⊤": "top", "⟨": "langle", "⟩": "rangle", "∑": "sum", "⋆": "star",
    "…": "ldots",
}  # fmt: skip
# As commands, these mean nothing to Markdown.
_PUNCTUATION = {"|": "vert", "*": "ast", "[": "lbrack", "]": "rbrack", "{": "lbrace", "}": "rbrace"}
_COMMAND_OF = GREEK | SIGNS | _PUNCTUATION | {"\N{THIN SPACE}": "thinspace"}
_CHARACTER_OF = {rf"\{name}": character for character, name in _COMMAND_OF.items()} | {
    r"\le": "≤", r"\ge": "≥", r"\ne": "≠", r"\|": "‖", r"\{": "{", r"\}": "}", r"\dots": "…",
    r"\,": "\N{THIN SPACE}", r"\lVert": "‖", r"\rVert": "‖",
}  # fmt: skip
_FUNCTIONS = (r"\log", r"\ln", r"\exp", r"\min", r"\max", r"\sup", r"\inf", r"\det", r"\Pr")
_ACCENTS = {r"\hat": "^\u0302", r"\tilde": "~\u0303", r"\bar": "¯\u0304"}  # alone, and combining
_FONTS = {r"\mathrm": "", r"\text": "", r"\mathbf": "BOLD", r"\mathcal": "SCRIPT"}
COMMANDS = (*_CHARACTER_OF, *_FUNCTIONS, *_ACCENTS, *_FONTS, r"\frac", r"\sqrt")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\s+|.", re.DOTALL)
_DOLLARS = re.compile(r"\\\$|\$((?:\\.|[^$\\])+)\$", re.DOTALL)
DEEPEST = 6  # matplotlib's parser runs out of stack not far beyond


class Formula(NamedTuple):
    """`tex` suits LaTeX with no package, matplotlib and MathJax; `plain` suits a terminal."""

    tex: str
    mathml: str
    plain: str


def typeset(
    text: str, has_maths: bool, words: Callable[[str], str], formula: Callable[[Formula], str]
) -> str:
    """The text with its words and its formulas each written their way.

    What is no valid formula counts as words.
    """
    written, pending, end = [], "", 0
    for match in _DOLLARS.finditer(text) if has_maths else ():
        pending, end = pending + text[end : match.start()], match.end()
        try:
            parsed = match[1] and parse(match[1])
        except InputError:
            parsed = None
        if parsed:
            written += [words(pending), formula(parsed)]
            pending = ""
        else:
            pending += match[0] if match[1] else "$"
    return "".join(written) + words(pending + text[end:])


def as_plain(text: str, has_maths: bool) -> str:
    return typeset(text, has_maths, str, lambda formula: formula.plain)


def require_valid(text: str) -> None:
    """Raise unless every dollar sign is escaped or belongs to a formula that we can set."""
    if "$" in _DOLLARS.sub("", text):
        raise InputError(rf"A $ has no partner in '{text}'. Write \$ for a dollar sign.")
    for source in filter(None, _DOLLARS.findall(text)):
        try:
            parse(source)
        except InputError as error:
            raise InputError(f"In ${source}$: {error}") from None


def parse(source: str) -> Formula:
    """Raises an InputError for anything but the `COMMANDS`, scripts and ordinary characters."""
    if re.search(r"[\x00-\x1f]", source):
        raise InputError(r"TOML reads \b, \f, \n, \r and \t as codes. Use single quotes.")
    return _row(_TOKEN.findall("{" + source + "}")[::-1], 0, is_whole=True)


def _row(tokens: list[str], depth: int, is_whole: bool = False) -> Formula:
    """A group in braces. The tokens are a stack, with the next one last."""
    tokens.pop()
    items = []
    while _next(tokens) != "}":
        items.append(_with_scripts(tokens, depth))
    tokens.pop()
    if not items or (is_whole and tokens):
        raise InputError("A } closes nothing." if items else "A group is empty.")
    tex, mathml, plain = zip(*items, strict=True)
    numbers = "".join(mathml).replace("</mn><mn>", "")
    return Formula(" ".join(tex), f"<mrow>{numbers}</mrow>", "".join(plain).strip())


def _next(tokens: list[str]) -> str:
    if tokens and tokens[-1].isspace():
        tokens.pop()
    if not tokens:
        raise InputError("A { is never closed.")
    return tokens[-1]


def _with_scripts(tokens: list[str], depth: int) -> Formula:
    is_group = tokens[-1] == "{"
    tex, mathml, plain = _atom(tokens, depth)
    tex = f"{{{tex}}}" if is_group else tex
    scripts: dict[str, Formula] = {}
    while _next(tokens) in ("_", "^") and tokens[-1] not in scripts:
        mark = tokens.pop()
        scripts[mark] = _atom(tokens, depth)
    tag = "m" + "sub" * ("_" in scripts) + "sup" * ("^" in scripts)
    for mark, script in sorted(scripts.items(), reverse=True):
        tex += f"{mark}{{{script.tex}}}"
        mathml += script.mathml
        plain += mark + _bracketed(script)
    return Formula(tex, f"<{tag}>{mathml}</{tag}>" if scripts else mathml, plain)


def _atom(tokens: list[str], depth: int) -> Formula:
    if depth > DEEPEST:
        raise InputError(f"It is nested more than {DEEPEST} deep.")
    if _next(tokens) == "{":
        return _row(tokens, depth + 1)
    token = tokens.pop()
    if token in _FONTS:
        return _word(token, tokens)
    if token in _FUNCTIONS:
        name = token[1:]
        return Formula(token, f'<mo lspace="0.1em" rspace="0.17em">{name}</mo>', f" {name} ")
    if token not in (r"\frac", r"\sqrt", *_ACCENTS):
        return _symbol(token)
    if _next(tokens) == "[":
        raise InputError(f"{token} takes no option in brackets.")
    first = _atom(tokens, depth + 1)
    tex = f"{token}{{{first.tex}}}"
    if token == r"\frac":
        below = _atom(tokens, depth + 1)
        mathml = f"<mfrac>{first.mathml}{below.mathml}</mfrac>"
        return Formula(f"{tex}{{{below.tex}}}", mathml, f"{_bracketed(first)}/{_bracketed(below)}")
    if token == r"\sqrt":
        return Formula(tex, f"<msqrt>{first.mathml}</msqrt>", "√" + _bracketed(first))
    alone, combining = _ACCENTS[token][0], _ACCENTS[token][1]
    mathml = f'<mover accent="true">{first.mathml}<mo stretchy="false">{alone}</mo></mover>'
    return Formula(f"{{{tex}}}", mathml, _bracketed(first) + combining)


def _symbol(token: str) -> Formula:
    if token.startswith("\\") and token not in _CHARACTER_OF:
        raise unknown_name("command", token.lstrip("\\"), [name[1:] for name in COMMANDS])
    character = _CHARACTER_OF.get(token, token)
    is_ordinary = re.fullmatch(r"[A-Za-z0-9+\-=<>()/,.:;!']", character)
    if token == "}" or not (is_ordinary or character in _COMMAND_OF):
        raise InputError(f"{token} can't stand here.")
    tex = character if is_ordinary else "\\" + _COMMAND_OF[character]
    shown = html.escape({"-": "−", "'": "′"}.get(character, character))
    if character in "0123456789.":
        return Formula(tex, f"<mn>{shown}</mn>", character)
    if character.isalpha() or character in "∞⊤/|‖":  # which take no space around them
        upright = ' mathvariant="normal"' * (character in GREEK and character.isupper())
        return Formula(tex, f"<mi{upright}>{shown}</mi>", character)
    return Formula(tex, f'<mo stretchy="false">{shown}</mo>', character)


def _word(font: str, tokens: list[str]) -> Formula:
    """Browsers have bold and script letters as characters, not as fonts."""
    _next(tokens)
    word = tokens.pop()
    while word.startswith("{") and tokens and not word.endswith("}"):
        word += tokens.pop()
    word = re.sub(r"\s", " ", word.removeprefix("{").removesuffix("}"))
    is_script = font == r"\mathcal"
    if not re.fullmatch("[A-Z]+" if is_script else "[A-Za-z0-9 ]+", word):
        raise InputError(f"{font} takes {'capitals' if is_script else 'letters and digits'} only.")
    shown = "".join(_styled(letter, _FONTS[font]) for letter in word)
    command = font if _FONTS[font] else r"\mathrm"
    tex = command + "{" + word.replace(" ", r"\ ") + "}"
    return Formula(tex, f"<mtext>{shown.replace(' ', '&nbsp;')}</mtext>", word)


def _styled(letter: str, style: str) -> str:
    name = f"{style} {unicodedata.name(letter).removeprefix('LATIN ').replace('LETTER ', '')}"
    for prefix in ("MATHEMATICAL ", "") if style else ():
        with suppress(KeyError):
            return unicodedata.lookup(prefix + name)
    return letter


def _bracketed(formula: Formula) -> str:
    return formula.plain if len(formula.plain) == 1 else f"({formula.plain})"
