"""The filed contracts that the measurements run on."""

import json
from pathlib import Path
from typing import Any


def filed_contracts(folder: Path) -> list[dict[str, Any]]:
    """Give each labelled contract, with `path` made absolute."""
    cases = json.loads((folder / "cases.json").read_bytes())
    filed = [case for case in cases if case["kind"] == "filed_contract"]
    return [case | {"path": str(folder.resolve() / case["path"])} for case in filed]
