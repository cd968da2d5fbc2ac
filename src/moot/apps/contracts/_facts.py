"""What the reviewers put on a contract's board."""

from datetime import date
from decimal import Decimal
from typing import Literal, get_args

from typing_extensions import TypedDict

from moot import Fact

Field = Literal["agreement_date", "effective_date", "end_date", "governing_law"]
FIELDS: tuple[Field, ...] = get_args(Field)
# How a key date was come by. An "as of" date implies the effective date if nothing else gives one.
How = Literal["stated", "signed", "counted", "implied"]

# The days that a `Lookup` may name, besides the contract's own defined terms.
AGREEMENT_DATE = "agreement date"
LAST_SIGNATURE = "last signature"
EFFECTIVE_DATE = "effective date"
START_OF_THE_TERM = "start of the term"
END_DATE = "end date"


Language = Literal["en", "zh", "other"]


class Document(Fact):
    """A file that was read. `obstacle` names any text in it that the rules cannot understand."""

    sha256: str
    title: str | None
    language: Language
    obstacle: str = ""
    scanned_pages: tuple[int, ...] = ()
    garbled_pages: tuple[int, ...] = ()
    ocr_pages: tuple[int, ...] = ()
    had_ocr: bool = False
    unread_pictures: int = 0
    tracked_changes: int = 0
    hidden_text: bool = False


class Contract(Document, key=()):
    """The document that a board is about. `edition` is that of the rules that read it."""

    edition: int = 1


class Amendment(Document, key="sha256"):
    """A later document that changes the contract. Its clauses rest on this entry."""

    path: str
    made: date | None = None


class Clause(Fact):
    """`section` is the heading above this clause's own, and `part` the attachment it is in.

    `continued` marks a later piece of a long clause. `amendment` is the sha256 of the amendment
    that holds this clause or, if it is `conformed`, that made it: as a new clause, or as a new
    version of the clause whose index is `revises`. A deleted clause's version has no text.
    """

    index: int
    text: str
    number: str = ""
    heading: str = ""
    section: str = ""
    part: str = ""
    page: int | None = None
    page_turns: tuple[int, ...] = ()
    amendment: str = ""
    continued: bool = False
    conformed: bool = False
    revises: int | None = None


class Written(Fact):
    """A clause as the contract spells it, where its `Clause` has been simplified for reading."""

    clause: int
    text: str


class TypeOpinion(Fact):
    """What a classifier or a person says of a clause's types."""

    clause: int


class Retyping(TypeOpinion, key="clause"):
    """A person's word, which prevails."""

    types: tuple[str, ...]
    by: str


class Label(TypeOpinion):
    """One classifier's name for a clause, in its own vocabulary."""

    name: str
    confidence: float
    against: bool = False


class Typing(Fact, key="clause"):
    """A clause's types, and those on which the classifiers disagree."""

    clause: int
    types: tuple[str, ...]
    disputed: tuple[str, ...] = ()


class TermOpinion(Fact):
    """What a reader or a person says that one of the contract's key terms is."""

    field: Field
    value: str


class Correction(TermOpinion, key="field"):
    """A person's word, which prevails. An empty value says that there is none."""

    by: str


class PartyOpinion(Fact):
    """What a reader or a person says of who the parties are."""


class PartyCorrection(PartyOpinion, key="party"):
    """A person's word on a party, named by the key of the name that was read. Empty removes it."""

    party: str
    name: str
    by: str


class CurrencyCorrection(Fact, key=()):
    """A person's word on what a shared sign, such as $, stands for."""

    currency: str
    by: str


class Place(TypedDict):
    clause: int
    start: int
    quote: str


class Quoted(Fact):
    """Something read in the contract: `quote` stands at `start` in that clause's text."""

    clause: int
    start: int
    quote: str
    confidence: float = 0.9

    @property
    def end(self) -> int:
        return self.start + len(self.quote)

    @property
    def place(self) -> Place:
        return Place(clause=self.clause, start=self.start, quote=self.quote)


def place(clause: Clause, start: int, end: int) -> Place:
    return Place(clause=clause.index, start=start, quote=clause.text[start:end])


class Party(Quoted, PartyOpinion):
    name: str
    role: str | None = None
    short_names: tuple[str, ...] = ()


Kind = Literal["money", "percent", "duration", "count"]
Flaw = Literal["malformed", "ambiguous", "garbled_words", "two_currencies"] | None


class Quantity(Quoted):
    """`unit` is a currency code, a sign that several currencies share, "%", or a unit of time.

    If the sum has such a sign, `shared_sign` is the currency that it most often stands for.
    `assumed` says that nothing in the contract points to that currency or to any other.
    """

    kind: Kind
    unit: str
    figure: Decimal | None = None
    words: Decimal | None = None
    flaw: Flaw = None
    shared_sign: str = ""
    assumed: bool = False

    @property
    def value(self) -> Decimal | None:
        """Words prevail over figures, as they do in law."""
        return self.figure if self.words is None else self.words


class Candidate(Quoted, TermOpinion, merge=True):
    """A reading of a key term. Rival readings coexist."""

    how: How = "stated"


class Lookup(Quoted):
    """A key date given by reference: it is `term`, plus so many months and days.

    An empty `term` says that the date hangs on an event, so that no other date may stand in.
    """

    field: Field
    term: str
    months: int = 0
    days: int = 0


class Term(Quoted):
    """A defined term with a value, or with the name of the term that it equals."""

    name: str
    kind: Literal["date", "money", "percent", "duration", "term"]
    value: str
    shared_sign: str = ""


class Renewal(Quoted):
    """A further term of so many months and days, if stated. `times` is None for no limit."""

    automatic: bool
    months: int = 0
    days: int = 0
    times: int | None = None


class Notice(Quoted):
    """Notice about renewal, due on `day` or so long before the term ends.

    `earliest` marks the first day on which it may be given, and not the last.
    """

    months: int = 0
    days: int = 0
    business_days: bool = False
    day: date | None = None
    earliest: bool = False


Action = Literal["replace", "delete", "add", "substitute", "edit"]


class Change(Quoted):
    """An amendment's instruction about `target`, a clause of the contract, if it names one.

    `old` gave way to `new`, which stands in the amendment at `wording`: clause, start and end.
    """

    action: Action
    target: str
    old: str
    new: str
    wording: tuple[tuple[int, int, int], ...]
    outcome: Literal["applied", "not applied", "no such clause"]


class Revision(Fact, key="amendment"):
    """What one amendment does, and the new versions of the clauses that it changes."""

    amendment: str
    changes: tuple[Change, ...] = ()
    clauses: tuple[Clause, ...] = ()
    written: tuple[Written, ...] = ()


class Recited(Quoted):
    """The date that an amendment gives for an earlier document."""

    day: date


class Period(Quoted):
    """`months` and `days` are its length, where the text states one beside the dates."""

    first: date
    last: date
    months: int = 0
    days: int = 0


class UnclearDate(Quoted):
    """A date with two readings, or with none."""

    readings: tuple[date, ...]


class Reference(Quoted):
    """A citation of a clause. `target` is empty where Word has lost it."""

    target: str


class Mention(Quoted, merge=True):
    """A name that is nearly a party's, or another name that `signs` in its place."""

    party: str
    signs: bool = False


class Note(Quoted):
    """Blanks or redactions in a clause, of which the first is quoted and `spans` has them all."""

    kind: Literal["blank", "redaction"]
    count: int
    spans: tuple[tuple[int, int], ...] = ()


class Reading(Quoted):
    """A value for a key term, with the entry that it was read from and that entry's author."""

    value: str
    how: How
    id: str
    by: str


class KeyTerm(Quoted, key="field"):
    """The value that is reported. A person's may have no quotation.

    `readings` holds the best reading of each value that is in force, the chosen one first.
    `history` holds what the contract and then each amendment made it.
    """

    field: Field
    value: str
    corrected_by: str | None = None
    readings: tuple[Reading, ...] = ()
    history: tuple[Reading, ...] = ()


class Doubt(Quoted, merge=True):
    """A failed check, which is not reported until the readings it `rests_on` are read again."""

    check: str
    message: str
    see_also: tuple[Place, ...] = ()
    rests_on: tuple[str, ...] = ()


class Finding(Quoted, merge=True):
    check: str
    message: str
    see_also: tuple[Place, ...] = ()
