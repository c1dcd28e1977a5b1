"""The Python files that the docs show, each as a block that starts with its name."""

import re
from pathlib import Path


def write_shown_files(page):
    """Write each file that the text of this page shows, in the current folder."""
    for name, text in re.findall(r"^```python\n# (\w+\.py)\n(.*?)^```", page, re.M | re.S):
        Path(name).write_text(text, "utf-8")
