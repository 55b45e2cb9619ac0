"""What the user is told once."""

import sys

said: list[str] = []
# pytest would hide standard error, so its plugin takes the notices from `said` and shows them in the summary.
are_collected = False


def say_once(notice: str) -> None:
    line = f"ptxrun: {notice}"
    if line not in said:
        said.append(line)
        if not are_collected:
            print(line, file=sys.stderr, flush=True)
