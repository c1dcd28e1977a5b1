"""The entry point of `python -m conjreg`."""

from ._cli import run

if __name__ == "__main__":
    raise SystemExit(run())
