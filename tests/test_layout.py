"""The contributors' guide, against the code that it maps."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "conjreg"
GUIDE = (ROOT / "docs" / "contributing.md").read_text("utf-8")


def test_the_diagram_has_the_layers_that_are_enforced():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    contracts = settings["tool"]["importlinter"]["contracts"]
    (layers,) = (each["layers"] for each in contracts if each.get("containers") == ["conjreg"])
    enforced = [set(layer.split(" | ")) - {"data"} for layer in layers if layer != "__main__"]
    diagram = re.search(r"```text\n(.*?)```", GUIDE, re.S)[1].splitlines()
    assert [set(line[:30].split()) for line in diagram] == enforced
    private = {path.parent.name for path in PACKAGE.glob("_*/__init__.py")}
    assert private <= set().union(*enforced)


def test_the_files_that_the_guide_names_exist():
    paths = re.findall(r"`([\w.]+/[\w./]+)`", GUIDE)
    assert len(paths) > 10
    assert [
        path for path in paths if not (ROOT / path).exists() and not (PACKAGE / path).exists()
    ] == []
