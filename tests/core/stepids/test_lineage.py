import pytest

from pilot.core.stepids.lineage import VersionSteps, compose_renames, follow_steps


def threads(*generations):
    found = follow_steps(VersionSteps(str(n), list(ids), renamed) for n, (ids, renamed) in enumerate(generations, 1))
    return {thread.step_id: thread.ids for thread in found}


def test_a_step_is_followed_through_several_renames():
    assert threads(("a", {}), ("b", {"a": "b"}), ("c", {"b": "c"})) == {"c": {"1": "a", "2": "b", "3": "c"}}


def test_an_id_that_comes_back_resumes_its_history():
    assert threads(("ka", {}), ("k", {}), ("ka", {}))["a"] == {"1": "a", "3": "a"}


def test_a_rename_back_to_an_earlier_id_resumes_its_history_too():
    assert threads(("a", {}), ("b", {}), ("a", {"b": "a"})) == {"a": {"1": "a", "2": "b", "3": "a"}}


def test_two_steps_of_one_version_never_share_a_history():
    found = follow_steps([VersionSteps("1", "ab", {}), VersionSteps("2", "a", {}), VersionSteps("3", "b", {"a": "b"})])
    assert [thread.ids for thread in found] == [{"1": "a", "2": "a", "3": "b"}, {"1": "b"}]


def test_an_id_that_was_renamed_away_starts_anew():
    assert threads(("a", {}), ("b", {"a": "b"}), ("ab", {})) == {"b": {"1": "a", "2": "b", "3": "b"}, "a": {"3": "a"}}


@pytest.mark.parametrize(
    ("hops", "expected"),
    [
        ([{"a": "x"}, {}, {"x": "y"}], {"a": "y"}),
        ([{"a": "x"}, {"x": "a"}], {}),
        ([{"a": "x"}, {"b": "a"}, {"x": "b"}], {"a": "b", "b": "a"}),
        ([{}, {"later": "y"}], {}),
        ([{"a": "x"}, {}, {"later": "x"}], {}),
    ],
)
def test_renames_compose(hops, expected):
    assert compose_renames("ab", hops) == expected


def test_a_rename_that_is_undone_without_a_word_keeps_one_history():
    found = threads(("a", {}), ("b", {"a": "b"}), ("c", {"b": "c"}), ("a", {}))
    assert found == {"a": {"1": "a", "2": "b", "3": "c", "4": "a"}}


def test_a_draft_undoes_no_rename():
    line = [VersionSteps("1", "a", {}), VersionSteps("2", "b", {"a": "b"}), VersionSteps("3", "a", {}, False)]
    assert [history.ids for history in follow_steps(line)] == [{"1": "a", "2": "b"}, {"3": "a"}]
