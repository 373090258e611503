import pytest

from pilot.core.stepids.definitions import Step, Transition
from pilot.core.stepids.ordering import in_transition_order


def order(steps, edges, starts=""):
    transitions = [Transition(sources=list(a), targets=list(b)) for a, b in (edge.split(">") for edge in edges.split())]
    return "".join(step.id for step in in_transition_order([Step(id=name) for name in steps], transitions, starts))


@pytest.mark.parametrize(
    ("steps", "edges", "expected"),
    [
        pytest.param("cab", "", "cab", id="no transitions"),
        pytest.param("cba", "a>b b>c", "abc", id="a chain listed backwards"),
        pytest.param("dcba", "a>b a>c b>d c>d", "acbd", id="a diamond"),
        pytest.param("abz", "a>b", "abz", id="a step that becomes ready goes before a later one"),
        pytest.param("dcba", "a>b b>c c>b c>d", "abcd", id="a loop is entered from outside"),
        pytest.param("zab", "a>b b>a b>z", "abz", id="a loop with no entry"),
        pytest.param("dcab", "a>b b>a b>c c>d d>c", "abcd", id="a loop after a loop"),
        pytest.param("ba", "a>a a>b", "ab", id="a retry"),
        pytest.param("dcba", "ab>cd", "badc", id="groups"),
    ],
)
def test_steps_follow_their_transitions_with_ties_in_file_order(steps, edges, expected):
    assert order(steps, edges) == expected


def test_a_declared_start_opens_a_loop():
    assert order("abc", "a>b b>c c>a", starts="b") == "bca"


def test_a_chain_of_ten_thousand_steps_overflows_no_stack():
    steps = [Step(id=f"n{number}") for number in range(10_000)]
    transitions = [Transition(sources=[steps[n].id], targets=[steps[n - 1].id]) for n in range(1, 10_000)]
    assert in_transition_order(steps, transitions) == steps[::-1]
