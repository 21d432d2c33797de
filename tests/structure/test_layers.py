"""Includes run one way, and nothing below the plans knows which plan is built."""

import os
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
MAY_INCLUDE = {
    "include": {"include"},
    "utility": {"include", "utility"},
    "policies": {"include", "utility", "policies"},
    "plans": {"include", "utility", "policies", "plans"},
    "bindings": {"include", "utility", "policies", "plans", "bindings"},
    "harness": {"include", "harness", "benchmarks", "doc"},
    "benchmarks": {"include", "harness", "benchmarks", "doc"},
    "doc": {"include", "doc"},
}
BELOW_PLANS = ("utility", "policies")
PUBLIC_API_ONLY = ("harness", "benchmarks", "doc")
PLAN_HEADERS = {"plan.h", "midden.h", "instantiate.h"}

# The one door from the public headers to the implementation.
INSTANTIATION = Path("include/midden/instantiate.h")

# What a binding tells `midden exec`. It needs the public API alone.
EXEC_CHANNEL = Path("harness/exec/channel.h")

# A plan of one's own is written against the internal headers, as those in plans/ are.
TUTORIAL = Path("doc/examples/tutorial")


def code_in(root):
    """Yields each C file's path from the root, and its text without comments."""
    for layer in MAY_INCLUDE:
        for path in sorted((root / layer).rglob("*.[ch]")):
            text = re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.DOTALL)
            yield path.relative_to(root), text


def included_by(root, path, text):
    """Yields the project's files that this one includes, as paths from the root."""
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)[">]', text, re.MULTILINE):
        beside = Path(os.path.normpath(path.parent / name))
        if name.startswith("midden/internal/"):
            yield Path(name).relative_to("midden/internal")
        elif name.startswith("midden/"):
            yield Path("include", name)
        elif (root / beside).is_file():
            yield beside
        elif (root / name).is_file():
            yield Path(name)


def plan_only_names(root):
    """Some plans share their name with the policy that they are built on."""
    plans = re.findall(r"^[a-z]\w*", (root / "plans/list").read_text(), re.MULTILINE)
    return set(plans) - {path.stem for path in (root / "policies").iterdir()}


def faults(root):
    plan_word = "|".join(["MIDDEN_PLAN", *sorted(plan_only_names(root))])
    for path, text in code_in(root):
        layer = "plans" if path.is_relative_to(TUTORIAL) else path.parts[0]
        for target in included_by(root, path, text):
            allowed = target.parts[0] in MAY_INCLUDE[layer] or target.parent == path.parent
            allowed |= layer == "bindings" and target == EXEC_CHANNEL
            if not allowed and path != INSTANTIATION:
                yield f"{path} includes {target}"
            if (
                layer in BELOW_PLANS
                and target.parts[0] == "include"
                and target.name in PLAN_HEADERS
            ):
                yield f"{path} includes {target}, which depends on the plan"
        if layer in BELOW_PLANS and (found := re.search(plan_word, text, re.IGNORECASE)):
            yield f"{path} names {found[0]}"
        if layer in PUBLIC_API_ONLY and (found := re.search(r"\b(md|MD)_\w+", text)):
            yield f"{path} uses the internal name {found[0]}"


def test_every_layer_keeps_to_those_below_it():
    assert {"utility", "policies", "plans"} <= {path.parts[0] for path, _ in code_in(SOURCE)}
    assert list(faults(SOURCE)) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("utility/a.c", '#include "../policies/copy.h"'),
        ("policies/immix/a.c", '#include "../../plans/driver.h"'),
        ("policies/a.c", "#include <midden/internal/plans/driver.h>"),
        ("policies/a.c", "#include <midden/plan.h>"),
        ("policies/a.c", "#if MIDDEN_PLAN_MOVES"),
        ("utility/a.c", "if (is_twospace) return;"),
        ("harness/a.c", '#include "policies/copy.h"'),
        ("benchmarks/a.c", "#include <midden/internal/policies/copy.h>"),
        ("harness/a.c", "md_collect(heap);"),
        ("include/midden/a.h", "#include <midden/internal/policies/copy.h>"),
    ],
)
def test_a_planted_breach_is_found(tmp_path, path, text):
    tree = {"plans/list": "twospace | x\n", "plans/driver.h": "", "policies/copy.h": "", path: text}
    for name, content in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert [fault.split()[0] for fault in faults(tmp_path)] == [path]
