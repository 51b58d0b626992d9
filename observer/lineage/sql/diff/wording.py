"""What changed between two versions of some SQL, in a few short phrases."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from observer.lineage.sql.read.lexer import Token, joined, rules_of
from observer.lineage.sql.text import meaning, significant, without_literals

Phrase = list[Token]

_MAX_CHANGES = 4
_WIDTH = 70
_OPENERS = ("JOIN", "SELECT", "DISTINCT")  # what follows is a phrase of its own
_JOIN_WORDS = {
    "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "OUTER", "NATURAL", "SEMI", "ANTI", "JOIN",
}  # fmt: skip
_CLAUSES = {
    "SELECT", "FROM", "WHERE", "GROUP", "HAVING", "QUALIFY", "ORDER", "LIMIT", "UNION", "EXCEPT",
    "INTERSECT", "ON", "USING", "AND", "OR", "WHEN", "ELSE", "SET", "WITH",
}  # fmt: skip


def changes_in_words(old: str, new: str, dialect: str | None, literals: bool) -> tuple[str, ...]:
    rules = rules_of(f"{old}\n{new}", dialect)
    tokens = [significant(sql, rules) for sql in (old, new)]
    before, after = map(_phrases, tokens)
    changes = []
    for removed, added in _changes(before, after):
        if not literals:
            removed, added = (list(without_literals(phrase, rules)) for phrase in (removed, added))
        changes.append(_worded(removed, added))
    changes = list(dict.fromkeys(changes))
    if len(changes) > _MAX_CHANGES:
        shown = _MAX_CHANGES - 1
        return (*changes[:shown], f"and {len(changes) - shown} more changes")
    return tuple(changes)


def _phrases(tokens: Sequence[Token]) -> list[Phrase]:
    """Cuts at clauses, conditions and the commas of lists, but not inside a call."""
    phrases: list[Phrase] = [[]]
    in_call = [False]
    for index, token in enumerate(tokens):
        word, before = token.word, tokens[index - 1].word if index else ""
        after = tokens[index + 1].word if index + 1 < len(tokens) else ""
        if word == "(":
            in_call.append(after not in ("SELECT", "WITH"))
        closes_query = word == ")" and len(in_call) > 1 and not in_call.pop()
        if word in (",", ";") and not in_call[-1]:
            phrases.append([])
            continue
        joins = (
            word in _JOIN_WORDS and before not in _JOIN_WORDS and (word == "JOIN" or after != "(")
        )
        starts = word in _CLAUSES or joins or closes_query
        starts |= before in _OPENERS and word not in ("DISTINCT", "FROM")
        if starts and not in_call[-1] and not _continues_between(word, phrases[-1]):
            phrases.append([])
        phrases[-1].append(token)
    return [phrase for phrase in phrases if phrase]


def _continues_between(word: str, phrase: Phrase) -> bool:
    if word != "AND":
        return False
    words = [token.word for token in phrase]
    return words.count("BETWEEN") > words.count("AND") - (words[:1] == ["AND"])


def _changes(before: list[Phrase], after: list[Phrase]) -> Iterator[tuple[Phrase, Phrase]]:
    old, new = ([tuple(map(meaning, phrase)) for phrase in side] for side in (before, after))
    # The matcher is quadratic in repeated phrases, unless it may ignore the commonest.
    matcher = SequenceMatcher(None, old, new, autojunk=len(after) > 2000)
    for kind, i, i_end, j, j_end in matcher.get_opcodes():
        if kind == "replace" and i_end - i == j_end - j:
            yield from zip(before[i:i_end], after[j:j_end], strict=True)
        elif kind != "equal":
            yield _run(before[i:i_end]), _run(after[j:j_end])


def _run(phrases: Sequence[Phrase]) -> Phrase:
    """Several phrases as one, with the commas between them put back."""
    tokens: Phrase = []
    for phrase in phrases:
        first = phrase[0].word
        follows = first in {")", *_CLAUSES, *_JOIN_WORDS}
        if tokens and not follows and tokens[-1].word not in _OPENERS:
            last = tokens[-1]
            tokens.append(last._replace(text=",", word=",", start=last.end, end=-1))
        tokens += phrase
    return tokens


def _worded(removed: Phrase, added: Phrase) -> str:
    if not removed or not added:
        return f"{'+' if added else '-'} {_short(joined(added or removed))}"
    old, new = joined(removed), joined(added)
    if old == new:
        return f"a value changed in {_short(new)}"
    if max(len(old), len(new)) > _WIDTH:  # start shortly before the first difference
        pairs = enumerate(zip(removed, added, strict=False))
        same = next(
            (i for i, (a, b) in pairs if meaning(a) != meaning(b)), min(len(removed), len(added))
        )
        if same > 4:
            old, new = (f"…{joined(phrase[same - 3 :])}" for phrase in (removed, added))
    return f"{_short(old)} → {_short(new)}"


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _WIDTH else text[: _WIDTH - 1] + "…"
