"""Run the tests with every dependency at the oldest version that pyproject.toml allows.

`python -m tests.floors [PYTEST ARGUMENTS]` makes a throwaway environment for it.
"""

import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]


def floors() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    wanted = [Requirement(line) for group in groups for line in group]
    bounds = ((one.name, bound) for one in wanted for bound in one.specifier)
    return sorted({f"{name}=={bound.version}" for name, bound in bounds if bound.operator == ">="})


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python, pins = Path(folder, "bin", "python"), Path(folder, "floors.txt")
        pins.write_text("\n".join(floors()))
        install = ["pip", "install", "--quiet", "--constraint", pins, "--editable", ".[all,dev]"]
        for command in (install, ["pytest", "-q", *(sys.argv[1:] or ["-n", "auto"])]):
            if status := subprocess.run([python, "-m", *command], cwd=ROOT).returncode:
                return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
