import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilot.core.errors import RefusedError
from pilot.core.stepids.definitions import Rename, Step, WorkflowDef
from pilot.core.stepids.stability import check_step_ids
from pilot.formats.definitions import read_definition

PAIRS = Path(__file__).parents[2] / "fixtures/definitions/pairs"
FIVE = ("take-order", "stock.reserve", "charge card", "20", "3")
quick = settings(derandomize=True, max_examples=60)


def check_pair(name):
    parent, child = (read_definition((PAIRS / name / f"{side}.yaml").read_bytes()) for side in ("parent", "child"))
    return child.check(parent.definition)


def version(*ids, renames=(), **keys):
    steps = [step if isinstance(step, Step) else Step(id=step) for step in ids]
    return WorkflowDef(steps=steps, renames=[Rename.of(*pair) for pair in renames], **keys)


def pairs(renames):
    return [(rename.old, rename.new) for rename in renames]


def test_renumbering_every_step_is_rejected_with_the_counts():
    (error,) = check_pair("renumbered").errors
    assert error.rule == "no_steps_retained"
    assert "4 added" in error.message
    assert "5 removed" in error.message


def test_renumbering_every_step_is_accepted_with_the_marker():
    check = check_pair("renumbered-with-marker")
    assert check.accepted
    assert (check.report.added, check.report.removed, check.report.warnings) == (("s50", "s40", "s30", "s20"), FIVE, ())


def test_inserting_a_step_at_position_two_retains_all_the_others_unchanged():
    check = check_pair("inserted")
    report = check.report
    assert check.accepted
    assert (report.added, report.removed, report.retained, report.changed) == (("fraud.screen",), (), FIVE, ())


def test_renaming_one_of_five_is_accepted_with_a_hint():
    check = check_pair("one-renamed")
    report = check.report
    assert check.accepted
    assert (report.added, report.removed, len(report.retained)) == (("payment.capture",), ("charge card",), 4)
    assert pairs(report.rename_hints) == [("charge card", "payment.capture")]


def test_a_duplicate_id_is_rejected_by_name():
    (error,) = check_pair("duplicate").errors
    assert (error.rule, error.line) == ("duplicate_step_id", 17)
    assert error.message == '"stock.reserve" is the id of two steps, here and on line 5'


def test_a_definition_built_in_code_cannot_hold_an_id_twice():
    with pytest.raises(RefusedError, match="duplicate_step_id"):
        version("a", "a")


@pytest.mark.parametrize("parent", [None, version()])
def test_a_first_version_needs_no_marker(parent):
    assert check_step_ids(parent, version("a")).accepted


def test_removing_every_step_needs_the_marker():
    assert not check_step_ids(version("a"), version()).accepted


@pytest.mark.parametrize("parent", [None, version("a")])
def test_a_marker_with_no_effect_is_a_warning(parent):
    check = check_step_ids(parent, version("a", "b", rewrite=True))
    assert check.accepted
    assert "no effect" in check.report.warnings[0]


def test_a_declared_rename_is_reported_but_is_not_retained():
    check = check_step_ids(version("a"), version("b", renames=[("a", "b")]))
    assert check.report.model_dump(mode="json")["renamed"] == [{"from": "a", "to": "b"}]
    assert (check.report.rename_hints, check.errors[0].rule) == ((), "no_steps_retained")


@pytest.mark.parametrize(
    ("renames", "rule"),
    [
        ([("ghost", "x")], "unknown_rename"),
        ([("a", "ghost")], "unknown_rename"),
        ([("ghost", "phantom"), ("phantom", "ghost")], "unknown_rename"),
        ([("a", "x"), ("a", "y")], "duplicate_rename"),
        ([("a", "x"), ("b", "x")], "duplicate_rename"),
        ([("kept", "x")], "duplicate_rename"),
        ([("a", "kept")], "duplicate_rename"),
    ],
)
def test_a_rename_of_an_unknown_id_or_a_second_claim_is_an_error(renames, rule):
    check = check_step_ids(version("kept", "a", "b"), version("kept", "x", "y", renames=renames))
    assert {error.rule for error in check.errors} == {rule}


def test_a_rename_may_stay_in_the_file_after_it_has_done_its_work():
    second = version("kept", "b", renames=[("a", "b")])
    for third in (("kept", "b"), ("kept",), ("kept", "b", "a")):
        check = check_step_ids(second, version(*third, renames=[("a", "b")]))
        assert (check.errors, check.report.renamed, check.report.warnings) == ((), (), ())


def test_a_chain_of_declarations_bridges_a_version_that_is_skipped():
    check = check_step_ids(version("kept", "a"), version("kept", "c", renames=[("b", "c"), ("a", "b")]))
    assert (check.errors, pairs(check.report.renamed)) == ((), [("a", "c")])


def test_nearly_equal_bodies_are_hinted_and_unlike_ones_are_not():
    def step(step_id, values):
        return Step(id=step_id, hashes=dict(zip("wxyz", values, strict=True)))

    report = check_step_ids(
        version(step("near", "1234"), step("far", "5678")), version(step("other", "5600"), step("close", "1230"))
    ).report
    assert pairs(report.rename_hints) == [("near", "close")]


def test_of_equal_bodies_the_one_in_the_same_place_is_hinted():
    parent = read_definition("steps: [{id: a}, {id: b}, {id: old, x: 1, depends_on: b}]")
    child = read_definition("steps: [{id: a}, {id: c, x: 1, depends_on: a}, {id: b}, {id: new, x: 1, depends_on: b}]")
    assert pairs(child.check(parent.definition).report.rename_hints) == [("old", "new")]


ids = st.lists(st.sampled_from([*FIVE, "03", "3.0", "A", "a", " a", "é", "no"]), unique=True)


@quick
@given(ids, ids)
def test_the_three_id_sets_partition_the_union(before, after):
    report = check_step_ids(version(*before), version(*after)).report
    listed = [*report.added, *report.removed, *report.retained]
    assert len(listed) == len(set(listed))
    assert set(listed) == {*before, *after}
    assert {*report.retained, *report.removed} == set(before)
    assert {*report.retained, *report.added} == set(after)


graphs = st.tuples(
    st.lists(st.integers(0, 7), unique=True), st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=12)
)


@quick
@given(graphs, graphs, st.permutations(["1", "2", "10", "1.10", "a.b", "B", "z z", "-"]))
def test_what_the_ids_spell_never_changes_a_report(parent, child, spellings):
    def report_by_number(names):
        def read(nodes, edges):
            steps = [{"id": names[node], "size": node % 3} for node in nodes]
            transitions = [{"from": names[a], "to": names[b]} for a, b in edges]
            return read_definition(json.dumps({"steps": steps, "transitions": transitions}))

        report = read(*child).check(read(*parent).definition).report
        lists = [report.added, report.removed, report.retained, *pairs(report.rename_hints)]
        return [[names.index(step_id) for step_id in listed] for listed in lists]

    assert report_by_number(spellings) == report_by_number(list("abcdefgh"))


def numbered(*bodies, renames=()):
    return version(*(Step(id=f"s{n}", hashes={"run": body}) for n, body in enumerate(bodies, 1)), renames=renames)


@pytest.mark.parametrize(
    ("bodies", "moves"),
    [
        ("nabc", [("s1", "s2"), ("s2", "s3"), ("s3", "s4")]),
        ("bc", [("s2", "s1"), ("s3", "s2")]),
        ("bac", [("s2", "s1"), ("s1", "s2")]),
        ("bbc", []),
        ("xyc", []),
    ],
)
def test_an_id_that_took_another_steps_body_is_a_warning_and_a_hint_that_can_be_declared(bodies, moves):
    report = check_step_ids(numbered(*"abc"), numbered(*bodies)).report
    assert (pairs(report.rename_hints), len(report.warnings)) == (moves, len(moves))
    declared = check_step_ids(numbered(*"abc"), numbered(*bodies, renames=moves))
    assert (declared.errors, declared.warnings, pairs(declared.report.renamed)) == ((), (), moves)


def test_steps_that_have_only_an_id_give_no_hint():
    assert check_step_ids(version("kept", "a"), version("kept", "b")).report.rename_hints == ()


@pytest.mark.parametrize(
    ("ids", "renames", "renamed"),
    [
        ("kb", [("ghost", "b")], []),
        ("k", [("ghost", "k")], []),
        ("kbx", [("ghost", "x")], []),
        ("kbx", [("ghost", "phantom")], []),
        ("kc", [("ghost", "c"), ("b", "c")], [("b", "c")]),
    ],
)
def test_an_old_declaration_that_names_nothing_is_accepted(ids, renames, renamed):
    check = check_step_ids(version("k", "b"), version(*ids, renames=renames))
    assert (check.errors, pairs(check.report.renamed)) == ((), renamed)


@pytest.mark.parametrize(
    ("before", "after", "renames", "ending"),
    [
        (["charge"], ["pay"], [("chrage", "pay")], 'no step "chrage". Did you mean "charge"?'),
        (["charge"], ["pay"], [("charge", "pya")], 'no step "pya". Did you mean "pay"?'),
        (["b", "a"], ["x", "y"], [("ghost", "x"), ("b", "y")], 'Did you mean "a"?'),
        (["b", "a"], ["x"], [("ghost", "x")], 'This version removes "b", "a"'),
        (["a"], list("zyxwvut"), [("a", "ghost")], 'This version adds "z", "y", "x", "w", "v" and 2 more'),
        (["a"], [], [("a", "ghost")], 'this version has no step "ghost"'),
        (
            ["a", Step(id="b", hashes={"run": "1"})],
            [Step(id="x", hashes={"run": "1"})],
            [("aa", "x")],
            'Did you mean "b"?',
        ),
    ],
)
def test_a_mistyped_rename_is_told_which_steps_it_could_mean(before, after, renames, ending):
    [error] = check_step_ids(version("kept", *before), version("kept", *after, renames=renames)).errors
    assert error.message.endswith(ending)
