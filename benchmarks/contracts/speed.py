"""Compare reviewing 100 contracts with extracting their text alone: CPU time, in one process.

python -m benchmarks.contracts.speed ../shared/data/contracts
"""

import resource
import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks.contracts.corpus import filed_contracts

PAIRS = 5
EXTRACT = """
import sys, pypdfium2
for path in sys.argv[1:]:
    for page in pypdfium2.PdfDocument(path):
        page.get_textpage().get_text_range()
"""


def cpu_seconds(*arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder: Path) -> None:
    paths = [case["path"] for case in filed_contracts(folder)[:100]]
    ratios = []
    for _ in range(PAIRS):
        extract = cpu_seconds("-c", EXTRACT, *paths)
        review = cpu_seconds("-m", "moot", "review", "--format", "json", "--jobs", "1", *paths)
        ratios.append(review / extract)
        print(f"extract {extract:.2f} s, review {review:.2f} s: {ratios[-1]:.2f}x")
    print(f"median {median(ratios):.2f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
