"""The store as a whole: which boards it has, how they stand, and what they ask."""

from datetime import datetime
from fnmatch import fnmatchcase
from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from moot.types import BoardQuestion, BoardSummary

from .. import _limits
from .._access import Credential
from .context import Caller, Limit, Store

router = APIRouter(tags=["boards"])

Match = Annotated[str, Query(max_length=200, description="A glob for the boards' names.")]
Words = Annotated[str, Query(max_length=200, description="Words that must all occur, in any case.")]
After = Annotated[str, Query(max_length=400, description="The `next` of the page before.")]


class Paged(BaseModel):
    next: str | None = Field(description="Send it as `after`. Null on the last page.")
    unreadable: dict[str, str] = Field(description="Boards that could not be read, and why.")


class BoardList(Paged):
    boards: list[str] = Field(description="This page's names, the unreadable ones included.")
    default: str
    items: list[BoardSummary] = Field(description="A board with no commit yet has none.")


class StoreQuestion(BaseModel):
    board: str
    id: str
    text: str
    options: list[str] = Field(description="With none, any text is an answer.")
    asked_by: str
    asked_at: datetime
    deadline: datetime | None
    fallback: str | None
    about: str | None = Field(description="The subject, if this is a conflict.")

    @classmethod
    def of(cls, found: BoardQuestion) -> Self:
        names = cls.model_fields.keys() - {"board"}
        return cls(board=found.board, **{name: getattr(found.question, name) for name in names})


class QuestionList(Paged):
    items: list[StoreQuestion]


def _narrowed(match: str, who: Credential) -> str:
    """Let the store skip the boards that a token is not for."""
    return who.boards[0] if match == "*" and len(who.boards) == 1 else match


def _has_words(text: str, words: str) -> bool:
    return all(word in text.casefold() for word in words.casefold().split())


@router.get("/v1/boards")
async def list_boards(
    who: Caller,
    boards: Store,
    match: Match = "*",
    q: Words = "",
    has_work: bool | None = None,
    has_questions: bool | None = None,
    has_failures: bool | None = None,
    after: After = "",
    limit: Limit = _limits.PAGE_ROWS,
) -> BoardList:
    """List the boards that the caller may see, in order of name, with how each stands."""
    page = await (await boards.catalog()).boards(
        _narrowed(match, who),
        where=lambda name: who.may_see(name) and boards.serves(name) and _has_words(name, q),
        has_work=has_work,
        has_questions=has_questions,
        has_failures=has_failures,
        after=after,
        limit=limit,
    )
    names, default = {*(one.name for one in page.items), *page.unreadable}, boards.default
    # The default board is served even before it has a commit.
    on_page = after < default <= (page.next or default) and fnmatchcase(default, match)
    filtered = (has_work, has_questions, has_failures) != (None, None, None)
    if who.may_see(default) and on_page and not filtered and _has_words(default, q):
        names.add(default)
    return BoardList(
        boards=sorted(names),
        default=default if who.may_see(default) else min(names, default=""),
        items=page.items,
        next=page.next,
        unreadable=page.unreadable,
    )


@router.get("/v1/questions")
async def list_all_questions(
    who: Caller,
    boards: Store,
    match: Match = "*",
    q: Words = "",
    after: After = "",
    limit: Limit = 100,
) -> QuestionList:
    """List the open questions of every board that the caller may see, board by board."""
    page = await (await boards.catalog()).questions(
        _narrowed(match, who),
        where=lambda name: who.may_see(name) and boards.serves(name),
        only=lambda one: _has_words(f"{one.board} {one.question.asked_by} {one.question.text}", q),
        after=after,
        limit=limit,
    )
    items = list(map(StoreQuestion.of, page.items))
    return QuestionList(items=items, next=page.next, unreadable=page.unreadable)
