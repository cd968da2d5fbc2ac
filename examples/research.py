"""Research that fans out, gathers, can be cancelled, and is cheap to redo with a new prompt.

Needs the llm extra, and a model's name in MOOT_MODEL.

    moot post Topic '{"text": "tidal power"}' --team examples/research.py --board research.db
    moot run examples/research.py --board research.db
    moot show Brief --board research.db

To cancel a topic, even while it runs: moot retract ID --board research.db

After editing a prompt: moot redo researcher --board research.db, and run again. The planner is not
asked again, and the editor only about the topics whose notes have changed.
"""

import os

from moot import Fact, Gather
from moot.llm import model_source

MODEL = os.environ["MOOT_MODEL"]


class Topic(Fact):
    text: str


class Angle(Fact):
    question: str


class Note(Fact):
    text: str


class Brief(Fact):
    text: str


planner = model_source(
    MODEL,
    name="planner",
    watches=Topic,
    output=list[Angle],
    instructions="Split the topic into three questions that can be researched separately.",
)
researcher = model_source(
    MODEL,
    name="researcher",
    watches=Angle,
    output=Note,
    instructions="Answer the question in two sentences.",
)
editor = model_source(
    MODEL,
    name="editor",
    watches=Gather(Note, per=Topic),
    output=Brief,
    instructions="Write a brief on the topic from the notes.",
)

TEAM = (planner, researcher, editor)
