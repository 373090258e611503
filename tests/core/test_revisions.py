import pytest

from pilot.core.revisions import ChangedError, Shown, require_unchanged, revision_of

SEEN = [Shown("the stage is shadow"), Shown("12 runs agree", "agreeing")]


def refusal(shown):
    with pytest.raises(ChangedError) as caught:
        require_unchanged(revision_of(SEEN), shown)
    assert caught.value.revision == revision_of(shown)
    return [problem.message for problem in caught.value.problems]


def test_where_a_thing_has_an_essence_only_that_must_not_change():
    assert revision_of([SEEN[0], Shown("13 runs agree", "agreeing")]) == revision_of(SEEN)
    assert refusal([SEEN[0], Shown("1 run differs", "differing")]) == ["1 run differs"]


def test_something_that_has_gone_is_a_change_too():
    [message] = refusal(SEEN[:1])
    assert "is gone" in message


def test_a_flood_of_changes_is_cut_short():
    messages = refusal([Shown(f"thing {number}") for number in range(25)])
    assert (len(messages), messages[-1].split(";")[0]) == (11, "and 15 more")
