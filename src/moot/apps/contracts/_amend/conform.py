"""Applying amendments to the contract's text, as a lawyer makes a conformed copy.

A changed clause gets a new version, which is read like any other clause. So whatever can be
read or checked in a contract can be read or checked in the contract as amended.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from moot._text.numbering import marker, number_path
from moot.apps.contracts._amend.instructions import (
    Instruction,
    Span,
    Target,
    find_instructions,
    values_in,
)
from moot.apps.contracts._amend.quotations import nearly
from moot.apps.contracts._extract.sentences import sentences
from moot.apps.contracts._extract.terms import named, term_name
from moot.apps.contracts._facts import Change, Clause, Revision, Written, place
from moot.apps.contracts._intake.citations import Position, positions
from moot.apps.contracts._intake.script import simplified

_ROOM = 2**22  # more indexes than a document can have clauses
_FILLER = re.compile(
    r"(?i)^.*[.:：、] ?(?=\D)"
    r"|\b(?:(?:set (?:forth|out)|stated|specified|payable|referred to|provided|defined) )?"
    r"(?:in|of|under) (?:the \w*(?: ?agreement| ?contract)|section|clause|article).*|[\"“”()]"
    r"|\b(?:with effect|effective|as of|from|beginning|commencing|starting) .*, (?=the )"
    r"|\b(?:the|definition of)\b"
    r"|[由从](?:原来?|原先|目前|现在)?的?(?:每[月年])?$"
    r"|.*(?:约定的|中的|项下的?|[条款]的|原(?![来先的])|[将把]|，)"
)
_ITEM = re.compile(r"[(（]\w{1,4}[)）] ?")
_THE_TERM = re.compile(r"(?i)(?:\bterm|agreement|contract|期限|有效期|租期)$")


def first_index(sha256: str) -> int:
    """Give an amendment's clauses indexes that do not depend on when it came to the board."""
    return (int(sha256[:7], 16) + 1) * 2 * _ROOM


class _Extent(NamedTuple):
    """A stretch of the clause that is at `at` in the copy."""

    at: int
    start: int
    end: int


def conform(
    contract: Sequence[Clause],
    amendments: Mapping[str, Sequence[Clause]],
    written: Mapping[int, str],
) -> Iterator[Revision]:
    """Apply each amendment's clauses, in order. `written` has any traditional spellings."""
    copy = _Copy(contract, written)
    for sha256, clauses in amendments.items():
        yield copy.amend(sha256, clauses)


def revised(clauses: Iterable[Clause], revision: Revision) -> list[Clause]:
    """Give the clauses as they stand after one more amendment."""
    versions = {one.revises: one for one in revision.clauses if one.revises is not None}
    kept = [versions.get(clause.index, clause) for clause in clauses]
    for added in (one for one in revision.clauses if one.revises is None):
        kept.insert(_place_for(kept, added), added)
    return [clause for clause in kept if clause.text]


def _path(clause: Clause) -> tuple[int, ...]:
    return number_path(clause.number.strip("第条"))


def _place_for(clauses: Sequence[Clause], added: Clause) -> int:
    earlier = [
        at for at, one in enumerate(clauses) if not one.part and () < _path(one) < _path(added)
    ]
    return earlier[-1] + 1 if earlier else len(clauses)


def _named(target: Target) -> str:
    whole = target.part or target.number + "".join(f"({one})" for one in target.items)
    definition = target.definition and f"the definition of “{target.definition}”"
    sentence = "last sentence" if target.sentence < 0 else f"sentence {target.sentence}"
    return ", ".join(filter(None, [whole, definition, sentence if target.sentence else ""]))


class _Copy:
    """The contract's text so far. It is edited as written, and simplified again for reading."""

    def __init__(self, contract: Sequence[Clause], written: Mapping[int, str]) -> None:
        self._clauses, self._written = list(contract), dict(written)
        self._own: dict[int, Clause] = {}
        self._edited: dict[int, str] = {}
        self._added: list[Clause] = []

    def amend(self, sha256: str, clauses: Sequence[Clause]) -> Revision:
        self._own = {clause.index: clause for clause in clauses}
        self._edited, self._added = {}, []
        said = filter(self._is_a_change, find_instructions(clauses))
        changes = tuple(map(self._apply, said))
        drafts = [
            self._clauses[at].model_copy(update={"text": text, "revises": self._clauses[at].index})
            for at, text in sorted(self._edited.items())
        ]
        versions, spellings = [], []
        for index, draft in enumerate([*drafts, *self._added], first_index(sha256) + _ROOM):
            text = simplified(draft.text)
            fresh = {"page": None, "page_turns": (), "conformed": True, "amendment": sha256}
            versions.append(draft.model_copy(update={"index": index, "text": text, **fresh}))
            if text != draft.text:
                self._written[index] = draft.text
                spellings.append(Written(clause=index, text=draft.text))
        revision = Revision(
            amendment=sha256, changes=changes, clauses=tuple(versions), written=tuple(spellings)
        )
        self._clauses = revised(self._clauses, revision)
        return revision

    def _is_a_change(self, said: Instruction) -> bool:
        if not said.restates:
            return True
        subject = re.escape(said.subject.strip())
        stated = re.compile(rf"(?i)(?<![a-z]){subject}(?![a-z])[^.;。；\n]{{0,40}}\d")
        return any(stated.search(clause.text) for clause in self._clauses)

    def _spelled(self, clause: Clause) -> str:
        return self._written.get(clause.index, clause.text)

    def _text(self, at: int) -> str:
        return self._edited.get(at, self._spelled(self._clauses[at]))

    def _current(self, at: int) -> Clause:
        return self._clauses[at].model_copy(update={"text": simplified(self._text(at))})

    def _apply(self, said: Instruction) -> Change:
        new = "\n".join(
            self._spelled(self._own[one.clause])[one.start : one.end].strip() for one in said.new
        )
        extents = self._find(said.target) if said.target else []
        missing = bool(said.target and not extents)
        old, applied = "", said.action != "edit"
        if said.action == "add" and said.target and (extents or not said.target.definition):
            self._add(said.target, extents, new)
            missing = False
        elif said.action == "substitute":
            everywhere = [_Extent(at, 0, len(self._text(at))) for at in range(len(self._clauses))]
            found = self._old_values(said, extents if said.target else everywhere)
            old, applied = self._replace(found, [new] * len(found), once=True), bool(found)
        elif extents and applied:
            piece = said.target and (said.target.sentence or said.target.definition)
            labelled = new if piece or not new else self._labelled(extents[0], new)
            old = self._replace(extents, [labelled, *[""] * len(extents)])
        where = place(self._own[said.span.clause], said.span.start, said.span.end)
        target = said.target or Target()
        return Change(
            **where,
            action=said.action,
            target=_named(target),
            old=old,
            new=new,
            wording=tuple((one.clause, one.start, one.end) for one in said.new),
            outcome="no such clause" if missing else "applied" if applied else "not applied",
        )

    def _find(self, target: Target) -> list[_Extent]:
        """Give the text that a target stands for, or nothing if that is in doubt."""
        if target.number or target.part:
            found = self._numbered(target)
        else:
            found = [_Extent(at, 0, len(self._text(at))) for at in range(len(self._clauses))]
        if target.definition:
            found = [one for extent in found for one in self._definition(extent, target.definition)]
            found = found if len(found) == 1 else []
        if target.sentence:
            every = [one for extent in found for one in self._sentences(extent)]
            found = every[-1:] if target.sentence < 0 else every[target.sentence - 1 :][:1]
        return found

    def _definition(self, extent: _Extent, name: str) -> Iterator[_Extent]:
        """A definition is a paragraph that opens with its term, and the items below it."""
        pattern = re.compile(
            rf"""(?im)^(?:[(\d]\S{{0,7}} )?(["“]{re.escape(name)}["”].*(?:\n\(\w+\) [^"“].*)*)"""
        )
        for match in pattern.finditer(self._text(extent.at), extent.start, extent.end):
            yield _Extent(extent.at, *match.span(1))

    def _sentences(self, extent: _Extent) -> Iterator[_Extent]:
        """A clause's number and heading are not counted."""
        text, clause = self._text(extent.at), self._clauses[extent.at]
        at = extent.start
        for sentence in sentences(text[extent.start : extent.end]):
            start, at = at + len(sentence) - len(sentence.lstrip()), at + len(sentence)
            label = marker(text[start:at]) or _ITEM.match(text[start:at])
            start += label.end() if isinstance(label, re.Match) else label.end if label else 0
            words = text[start:at].strip(" .:\n")
            if words and words not in (clause.heading, clause.section):
                yield _Extent(extent.at, start, start + len(text[start:at].rstrip()))

    def _numbered(self, target: Target) -> list[_Extent]:
        number, _, letter = re.sub(r"\.(?=[A-Z]$)", " ", target.number).partition(" ")
        wanted = Position(number_path(number), tuple(filter(None, [letter, *target.items])))
        clauses = [self._current(at) for at in range(len(self._clauses))]
        found = []
        for at, clause in enumerate(clauses):
            if target.part or clause.part or not clause.text:
                if clause.text and target.part and clause.part.lower() == target.part.lower():
                    found.append(_Extent(at, 0, len(clause.text)))
                continue
            lines = [span for span, position in positions(clauses, at) if position.within(wanted)]
            if lines:
                found.append(_Extent(at, lines[0][0], lines[-1][1]))
        return found

    def _labelled(self, extent: _Extent, new: str) -> str:
        """New wording keeps the number of what it replaces."""
        old = self._text(extent.at)[extent.start : extent.end]
        mark, item = marker(simplified(old)), _ITEM.match(old)
        label = old[: mark.end] if mark else item[0] if item else ""
        numbered = marker(simplified(new)) if mark else item and new.startswith(label.strip())
        return new if numbered else label + new

    def _replace(self, extents: Sequence[_Extent], texts: Sequence[str], once: bool = False) -> str:
        """Put each text in place of its extent, and give what was there."""
        old = [self._text(at)[start:end] for at, start, end in extents]
        for (at, start, end), new in reversed(list(zip(extents, texts, strict=False))):
            text = self._text(at)
            self._edited[at] = (text[:start] + new + text[end:]).replace("\n\n", "\n").strip("\n")
        return "\n".join(old[:1] if once else old)

    def _add(self, target: Target, extents: Sequence[_Extent], new: str) -> None:
        own = marker(simplified(new))
        number = own.label if own else target.number
        if target.items and not extents:
            extents = self._find(target._replace(items=target.items[:-1]))
            new = new if new[0] in "(（" else f"({target.items[-1]}) {new}"
        if extents and (not own or self._find(Target(number.strip("第条")))):
            at, _, end = extents[-1]
            self._replace([_Extent(at, end, end)], [f"\n{new}"])
        else:
            number = number if own or number.isascii() else f"第{number}条"
            text = new if own or target.part else f"{number} {new}"
            self._added.append(Clause(index=0, number=number, part=target.part, text=text))

    def _old_values(self, said: Instruction, scope: Sequence[_Extent]) -> list[_Extent]:
        """Find what a substitution changes. If that is in doubt, find nothing."""
        if said.old:
            words = r"\s".join(map(re.escape, said.old.split()))
            whole_word = r"(?![a-z])" if re.search(r"[A-Za-z]$", said.old) else ""
            pattern = re.compile(rf"(?<![\d,.A-Za-z]){words}(?![,.]?\d){whole_word}")
            quoted = [
                _Extent(at, *match.span())
                for at, start, end in scope
                for match in pattern.finditer(simplified(self._text(at)), start, end)
            ]
            for at, start, end in scope if said.target and not quoted else ():
                if found := nearly(said.old, self._text(at), start, end):
                    quoted.append(_Extent(at, *found))
            if quoted and not said.subject:
                return quoted
        span: Span = said.new[0]
        wording = self._own[span.clause].text[span.start : span.end]
        sample = values_in(Clause(index=0, text=said.old or wording))
        subject = term_name(" ".join(_FILLER.sub(" ", said.subject).split()))
        if len(sample) != 1 or (not said.old and _THE_TERM.search(subject)):
            return []
        alike, defined, described = [], [], []
        for at, start, end in scope:
            clause = self._current(at)
            for one in values_in(clause):
                same = one.kind == sample[0].kind and (not said.old or one.value == sample[0].value)
                if same and start <= one.start < end:
                    alike.append(extent := _Extent(at, one.start, one.end))
                    lead = re.split(r"[.;。；\n]|\d", clause.text[: one.start][-70:].lower())[-1]
                    if any(name == subject for name, _ in named(clause, one.start, one.end)):
                        defined.append(extent)
                    elif subject and subject in lead:
                        described.append(extent)
        if defined or (said.old and described):
            return defined + described if said.old else defined
        if len(described) == 1:
            return described
        return alike if len(alike) == 1 and (said.old or said.target) else []
