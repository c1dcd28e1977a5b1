"""Put the tables that the commands print into the pages of the manual.

python -m benchmarks.refresh --list             the commands that the pages name
python -m benchmarks.refresh fits scan          run those that contain one of these words
python -m benchmarks.refresh performance.md     run all of a page's

A page names a table's command in a comment before it, such as <!-- python -m benchmarks.fits -->.
A command that prints several tables is named before each, and they are replaced in order.
"""

import argparse
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.timing import duration

ROOT = Path(__file__).resolve().parents[1]
_MARKED = re.compile(r"^<!-- (?P<command>python -m .+) -->\n(?:\n?(?:\|.*\n)+)?", re.MULTILINE)


def commands_in(text):
    return [match["command"] for match in _MARKED.finditer(text)]


def tables_in(printed):
    """Whatever follows a row's last bar is left out, since pytest prints its marks there."""
    blocks = re.findall(r"(?:^\|.*\n)+", printed, re.MULTILINE)
    return [re.sub(r"[^|\n]+$", "", block, flags=re.MULTILINE) for block in blocks]


def with_tables(text, command, tables):
    unused = iter(tables)

    def replacement(match):
        return f"<!-- {command} -->\n\n{next(unused)}" if match["command"] == command else match[0]

    return _MARKED.sub(replacement, text)


def refresh(page, command):
    """Whether it worked. The page is changed only if the command prints all of its tables."""
    print(f"$ {command}", flush=True)
    start = time.perf_counter()
    words = [sys.executable, *shlex.split(command)[1:]]
    done = subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8")
    print(f"{done.stdout}That took {duration(time.perf_counter() - start)}.\n", flush=True)
    text, tables = page.read_text("utf-8"), tables_in(done.stdout)
    if done.returncode or len(tables) != commands_in(text).count(command):
        return False
    page.write_text(with_tables(text, command, tables), "utf-8")
    return True


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="part of a command, or a page")
    parser.add_argument("--list", action="store_true", help="only list the commands")
    options = parser.parse_args()
    chosen = [
        (page, command)
        for page in sorted(ROOT.glob("docs/*.md"))
        for command in dict.fromkeys(commands_in(page.read_text("utf-8")))
        if not options.names or any(name in command or name == page.name for name in options.names)
    ]
    if not chosen:
        parser.error("no page names such a command; --list shows those that they do")
    if options.list:
        print(*(f"{page.name}: {command}" for page, command in chosen), sep="\n")
        return
    if failed := [command for page, command in chosen if not refresh(page, command)]:
        sys.exit("These did not print their tables, which are unchanged:\n" + "\n".join(failed))


if __name__ == "__main__":
    main()
