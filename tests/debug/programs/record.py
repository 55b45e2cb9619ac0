#!/usr/bin/env python3
"""Asks cuda-gdb what the `// print` comments in these programs ask, and writes its answers to gpu.txt.

It needs nvcc, cuda-gdb and a GPU. Each row has the program, the line to stop at, the number of frames to go up, the
expression and its value, as thread 37 of block 1 sees them when it first comes to that line. Where
cuda-gdb 13.0 has no value or a wrong one, the comment gives the value that follows from the source, after `=>`.
"""

import re
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent


def questions_in(source: Path) -> dict[int, list[tuple[int, str]]]:
    """The frames and expressions for each line, from the comments just above it."""
    stops = {}
    asked: list[tuple[int, str]] = []
    frame = 0
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if line.strip() == "// up":
            frame += 1
        elif line.strip().startswith("// print "):
            asked += [(frame, each) for each in line.strip().removeprefix("// print ").split("; ")]
        elif asked:
            stops[number], asked, frame = asked, [], 0
    return stops


def in_gdb_form(value: str) -> str:
    """cuda-gdb shows nvcc's own names for base classes and scoped enumerators."""
    value = re.sub(r"__b_\d+(\w+) =", r"<\1> =", value)
    return re.sub(r"_ZN\d+([A-Za-z]+)\d+([A-Za-z]+)E\b", r"\1::\2", value)


def rows_for(source: Path) -> list[str]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        subprocess.run(["nvcc", "-G", "-arch=sm_90", "-DWITH_MAIN", source, "-o", program], check=True)
        for line, asked in questions_in(source).items():
            stop = f"break {source.name}:{line} if blockIdx.x == 1 && threadIdx.x == 37"
            commands = ["set breakpoint pending on", stop, "run"]
            for frame, expression in asked:
                commands += [f"frame {frame}", r"echo \n@", f"print {expression.partition(' => ')[0]}"]
            words = [word for command in [*commands, "kill"] for word in ("-ex", command)]
            output = subprocess.check_output(
                ["timeout", "30", "cuda-gdb", "-q", "-batch", *words, program], stderr=subprocess.STDOUT, text=True
            )
            answers = re.findall(r"^@(?:\$\d+ = )?(.*)", output, re.MULTILINE)
            for (frame, expression), answer in zip(asked, answers, strict=True):
                text, _, given = expression.partition(" => ")
                rows.append(f"{source.stem}\t{line}\t{frame}\t{text}\t{given or in_gdb_form(answer)}\n")
    return rows


if __name__ == "__main__":
    (HERE / "gpu.txt").write_text("".join(row for source in sorted(HERE.glob("*.cu")) for row in rows_for(source)))
