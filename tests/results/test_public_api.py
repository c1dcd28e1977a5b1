"""Every public name has a docstring in NumPy's style, examples that run, and public types."""

import builtins
import doctest
import inspect
import pickle
import pydoc
import re
import typing
from collections import abc
from functools import cached_property

import numpy as np
import pytest
from oracle import simulate

import conjreg as cr

EXPORTED = {name: getattr(cr, name) for name in cr.__all__ if callable(getattr(cr, name))}
EXPORTED["nutrimouse"] = cr.data.nutrimouse
KNOWN_TYPES = {*cr.__all__, *dir(builtins), *typing.__all__, *abc.__all__}
KNOWN_TYPES |= {"ArrayLike", "NDArray", "PathLike", "DataFrame", "Series", "Generator"}


def members(owner):
    """A class's public methods and properties, with those that it inherits from conjreg's."""
    for name in dir(owner):
        member = inspect.getattr_static(owner, name)
        is_own = inspect.isfunction(member) or isinstance(member, property | cached_property)
        if is_own and not name.startswith("_"):
            yield name, member


def function_of(member):
    return getattr(member, "fget", None) or getattr(member, "func", member)


def section(documented, heading):
    found = re.search(rf"^{heading}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", documented, re.M | re.S)
    return found[1] if found else ""


def functions(name):
    """The exported function, or the exported class's methods and properties, by name."""
    public = EXPORTED[name]
    return list(members(public)) if inspect.isclass(public) else [(name, public)]


@pytest.mark.parametrize("name", EXPORTED)
def test_it_has_an_example(name):
    assert ">>>" in section(inspect.getdoc(EXPORTED[name]), "Examples")


@pytest.mark.parametrize("name", EXPORTED)
def test_parameters_and_returns_are_documented(name):
    for label, member in functions(name):
        documented = inspect.getdoc(member)
        assert documented, label
        if inspect.isfunction(member):
            signature = inspect.signature(member)
            entries = re.findall(r"^\S[^:\n]*", section(documented, "Parameters"), re.M)
            listed = set(re.findall(r"\w+", " ".join(entries)))
            assert listed == set(signature.parameters) - {"self"}, label
            if signature.return_annotation not in (None, "None"):
                assert section(documented, "Returns"), label


@pytest.mark.parametrize("name", EXPORTED)
def test_signatures_name_only_public_types(name):
    for label, member in functions(name):
        for annotation in function_of(member).__annotations__.values():
            text = inspect.formatannotation(annotation)
            assert not re.search(r"conjreg\._", text), label
            assert set(re.findall(r"\b[A-Z]\w+", text)) <= KNOWN_TYPES, label


@pytest.mark.parametrize("name", [name for name in EXPORTED if name.islower()])
def test_the_help_of_a_function_names_no_private_module(name):
    assert "conjreg._" not in pydoc.render_doc(EXPORTED[name], renderer=pydoc.plaintext)


@pytest.mark.parametrize(
    "name", [name for name in EXPORTED if EXPORTED[name].__module__ == "conjreg"]
)
def test_its_examples_run(name):
    """pytest finds a module's examples by `__module__`, and so misses these."""
    public = EXPORTED[name]
    names = getattr(public, "__globals__", {})
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for examples in doctest.DocTestFinder().find(public, name, module=False, globs=names):
        runner.run(examples)
    assert runner.tries
    assert not runner.failures


def test_results_have_their_public_types_and_can_be_pickled():
    X, y = simulate(12, 3)
    post = cr.fit(X, y, cr.Factors(2))
    many = cr.fit_many(X, np.c_[y, y**2])
    results = {
        cr.Posterior: post,
        cr.Posteriors: many,
        cr.MarginalVector: post.coef,
        cr.Predictions: post.predict(X),
        cr.ManyPredictions: many.predict(X),
        cr.FactorPosterior: post.factors,
        cr.Textbook: post.textbook(1),
        cr.JointTest: post.textbook(1).joint_test("x0"),
        cr.Loo: cr.loo(X, y),
        cr.Comparison: cr.compare(post, many[0]),
        cr.Risk: cr.risk(post, np.ones(3), 1),
    }
    for kind, result in results.items():
        again = pickle.loads(pickle.dumps(result))
        assert isinstance(again, kind)
        assert repr(again) == repr(result)
    assert pickle.loads(pickle.dumps(cr.fit)) is cr.fit
