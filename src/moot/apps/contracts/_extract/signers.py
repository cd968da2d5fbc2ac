"""Someone at the signature or the seal who is not the party that was introduced."""

import re
from collections.abc import Iterator, Sequence

from moot.apps.contracts._extract.names import has_legal_form, name_at, name_key, without_legal_form
from moot.apps.contracts._extract.parties_zh import ORGANISATION, labelled_names
from moot.apps.contracts._facts import Clause, Mention, Party, place

_SIGNS = re.compile(
    r"(?i)/s/|\bby ?:|\bsign(?:ed|ature)\b|on behalf of|\bexecuted (?:by|as)|seal of"
)
_BLOCK = re.compile(
    r"(?im)in witness|^(?:signed|executed) (?:by|for|as|on)|^for and on behalf|^agreed\b"
    r"|^the (?:common |corporate )?seal of"
)
_SIGNER = re.compile(
    r"(?m)(?:^|\| )(?:(?i:(?:signed|executed)[a-z ]{0,14} by "
    r"|(?:signed )?for(?: and on behalf of)?:? |on behalf of "
    r"|the (?:common |corporate )?seal of )"
    r"|(?P<label>[A-Z][A-Za-z ]{2,20}): )?(?=[A-Z])|(?i:on behalf of )"
)
_A_BYSTANDER = re.compile(r"(?i)witness(?! where)|presence of|prepared|drafted|copy to|solicitor")
_IN_ANOTHER_ROLE = re.compile(
    r"(?i)general partner|(?:its|as)[: ]+(?:\w+ )?manager|managing member|\bagent\b|attorney"
    r"|guarant|acknowledg"
    r"|successor|formerly|f/k/a|d/b/a"
)


def find_other_signers(clauses: Sequence[Clause], parties: Sequence[Party]) -> Iterator[Mention]:
    body = [clause for clause in clauses if not clause.part]
    yield from _at_the_seal(body, parties)
    yield from _in_the_signature_block(body, parties)


def _at_the_seal(clauses: Sequence[Clause], parties: Sequence[Party]) -> Iterator[Mention]:
    for signer, seal, joint in labelled_names(clauses):
        if joint or any(one.short_names == (one.name,) == (signer.name,) for one in parties):
            continue  # Those who are one party together may sign in any order.
        labels = {*signer.short_names, signer.role} - {None}
        introduced = [one for one in parties if signer.short_names[0] in one.short_names] or [
            one for one in parties if labels & {*one.short_names, one.role}
        ]
        last = signer.clause == clauses[-1].index != clauses[0].index
        if (
            not introduced
            or not (seal or last)
            or any(one.place == signer.place for one in parties)
        ):
            continue
        key = name_key(signer.name)
        if any(
            key in name_key(one.name) or key in map(name_key, one.short_names) for one in introduced
        ):
            continue
        # A person may sign for a company.
        if bool(ORGANISATION.search(signer.name)) == bool(ORGANISATION.search(introduced[0].name)):
            start = signer.end - len(signer.name)
            yield Mention(
                clause=signer.clause,
                start=start,
                quote=signer.name,
                party=introduced[0].name,
                signs=True,
            )


def _is_in(party: Party, block: str, key: str) -> bool:
    """Columns may cut a name short. "Acme Stores Europe Ltd" is not "Acme Stores Ltd", though."""
    stem = without_legal_form(party.name)
    if name_key(stem)[:12] not in key:
        return False
    longer = []
    for use in re.finditer(rf"(?i){re.escape(stem)}", block):
        name = block[use.start() : name_at(block, use.start())]
        extra = without_legal_form(name)[len(stem) :].split()
        longer.append(has_legal_form(name) and len(extra) == 1 and extra[0].isalpha())
    return not (longer and all(longer))


def _in_the_signature_block(
    clauses: Sequence[Clause], parties: Sequence[Party]
) -> Iterator[Mention]:
    """One company that the contract has not named signs, and one party does not."""
    at = next(
        (at for at in reversed(range(len(clauses))) if _BLOCK.search(clauses[at].text)),
        len(clauses) - 1,
    )
    while at > 0 and _BLOCK.match(clauses[at].text) and _BLOCK.match(clauses[at - 1].text):
        at -= 1
    if at < 0 or not _SIGNS.search("\n".join(clause.text for clause in clauses[at:])):
        return
    opens = _BLOCK.search(clauses[at].text)
    floor = opens.start() if opens else clauses[at].text.find("\n") + 1 if clauses[at].number else 0
    block = "\n".join(clause.text for clause in clauses[at:])[floor:]
    signed = name_key(block)
    absent = [one for one in parties if not _is_in(one, block, signed)]
    if (
        len(absent) != 1
        or len(parties) < 2
        or not has_legal_form(absent[0].name)
        or _IN_ANOTHER_ROLE.search(block)
    ):
        return
    earlier = name_key("".join(clause.text for clause in clauses[:at]) + clauses[at].text[:floor])
    strangers = []
    for clause in clauses[at:]:
        text = clause.text
        for line in _SIGNER.finditer(text, floor if clause is clauses[at] else 0):
            end = name_at(text, line.end())
            name = text[line.end() : end]
            key = name_key(without_legal_form(name))
            # Two columns of signatures run two parties' names together.
            known = key in earlier or any(
                name_key(one.name)[:12] in key for one in parties if one is not absent[0]
            )
            bare = not line[0].strip("| ") and not _SIGNS.search(text, end or 0, (end or 0) + 25)
            if bare and _A_BYSTANDER.search(text, max(line.start() - 70, 0), line.start()):
                continue
            if end and has_legal_form(name) and not known:
                strangers.append(
                    Mention(**place(clause, line.end(), end), party=absent[0].name, signs=True)
                )
    if len({one.quote for one in strangers}) == 1:
        yield strangers[0]
