from pilot.core.stepids.alignment import diff_edges, diff_rows
from pilot.formats.definitions import read_definition
from tests.support.versions import chain


def aligned(before, after):
    parent, child = read_definition(before).definition, read_definition(after)
    rows = diff_rows(parent, child.definition, child.check(parent).report)
    edges = diff_edges(parent, child.definition, rows)
    return rows, {rows[edge.source].step.id + rows[edge.target].step.id: edge.change for edge in edges}


def test_each_step_has_one_row_and_a_removed_one_keeps_its_place():
    rows, edges = aligned(chain("z", "b", "c", "d"), chain({"id": "z", "tries": 2}, "c>x", "d", "e"))
    assert [(row.step.id, row.change, row.keys, row.is_rewired) for row in rows] == [
        ("z", "changed", ["tries"], True),
        ("b", "removed", [], False),
        ("x", "renamed", [], False),
        ("d", "rewired", [], True),
        ("e", "added", [], False),
    ]
    assert edges == {"zb": "removed", "bx": "removed", "zx": "added", "xd": "same", "de": "added"}


def test_a_row_names_only_the_first_few_steps_that_it_follows():
    wide = chain(*"abcdefgh", transitions=[{"from": list("abcdefg"), "to": "h"}])
    last = aligned(wide, wide)[0][-1]
    assert (last.follows, last.follows_more) == (list("abcde"), 2)
