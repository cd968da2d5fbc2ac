import json
import os
import subprocess
import sys

from pydantic_ai import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from moot.apps.contracts import review

TEXT = """Alder Cards sponsors Brook Racing. Shaken on 5 January 2024.

1. Law. This Agreement is governed by the laws of Ohio. Brook Racing hails from Utah.

2. Manners. Nobody badmouths the other side.
"""


def scripted(values=(), types=()):
    def reply(messages, info):
        (tool,) = info.output_tools
        if "TypedPassage" in json.dumps(tool.parameters_json_schema):
            found = [{"type": kind, "quote": quote} for kind, quote in types]
        else:
            found = [dict(zip(("field", "value", "quote"), one, strict=True)) for one in values]
        return ModelResponse([ToolCallPart(tool.name, {"found": found})])

    return FunctionModel(reply)


async def test_a_model_fills_gaps_and_is_only_a_rival_elsewhere(reviewed):
    values = [
        ("party", "Alder Cards", "Alder  Cards sponsors"),
        ("effective_date", "2024-01-05", "Shaken on 5 January 2024"),
        ("governing_law", "Utah", "hails from Utah"),
    ]
    model = scripted(values, [("non_disparagement", "Nobody badmouths")])
    report = await reviewed(TEXT, model=model)
    assert [party["quote"] for party in report["parties"]] == ["Alder Cards sponsors"]
    assert (report["effective_date"], report["governing_law"]) == ("2024-01-05", "Ohio")
    (rival,) = report["key_terms"]["governing_law"]["rivals"]
    assert (rival["value"], rival["by"]) == ("Utah", "model_terms")
    assert report["clauses"][-1]["disputed_types"] == ["non_disparagement"]


async def test_what_a_model_cannot_quote_is_dropped(reviewed):
    values = [
        ("party", "Cedar Ltd", "Cedar Ltd signs"),
        ("party", "Cedar Ltd", "Alder Cards sponsors"),
        ("end_date", "2030-01-05", "Shaken on 5 January 2024"),
    ]
    report = await reviewed(TEXT, model=scripted(values, [("insurance", "must insure the car")]))
    assert (report["parties"], report["end_date"]) == ([], None)
    assert not any(clause["disputed_types"] for clause in report["clauses"])


async def test_a_failing_model_leaves_the_rest_and_is_named(tmp_path):
    def refuse(messages, info):
        raise PermissionError("no model today")

    (path := tmp_path / "a.txt").write_text(TEXT + "Pay in ten (20) days.")
    report = await review(path, model=FunctionModel(refuse))
    assert (report["status"], report["governing_law"]) == ("incomplete", "Ohio")
    assert "no model today" in report["problems"][0]
    failed = [one["check"] for one in report["checks"] if one["passed"] is False]
    assert failed == ["completed", "words_vs_figures"]


def test_the_command_with_a_real_model(llama, tmp_path):
    (path := tmp_path / "a.txt").write_text("Alder Cards sponsors Brook Racing.")
    options = ["--model", llama.name, "--model-mode", "native", "--format", "json"]
    out = subprocess.check_output(
        [sys.executable, "-m", "moot", "review", path, *options], env=os.environ | llama.environment
    )
    (report,) = json.loads(out)
    # So small a model may ramble until it is cut off. Then the report must say that, and no more.
    failures = [problem for problem in report["problems"] if " failed: " in problem]
    assert all("truncated" in problem for problem in failures)
    assert report["status"] == ("incomplete" if failures else "not_understood")
    assert report["run"]["tokens"] > 100
    assert all(party["name"] in path.read_text() for party in report["parties"])
