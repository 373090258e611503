import pytest

from pilot.formats.definitions import read_definition
from tests.formats.definitions.reading import changes, drawn, edges, report, text


def test_bpmn_has_flow_nodes_subprocesses_and_boundary_events():
    file = read_definition(text("claim.bpmn"))
    assert file.definition.step_ids == ["filed", "assess", "assess.start", "inspect", "overdue", "settled"]
    assert {("assess", "overdue", "boundary"), ("assess", "assess.start", "start")} < edges(file)
    assert (file.workflow, file.definition.steps[0].title) == ("claim", "Claim filed")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('x="120"', 'x="480"'),
        ("5.1", "5.2"),
        ("Timer_1", "Timer_9"),
        ("<b:outgoing>f1</b:outgoing>", ""),
        ("<b:dataObjectReference", '<!-- note --><b:textAnnotation id="t"/><b:dataObjectReference'),
    ],
)
def test_moving_a_box_or_saving_in_another_editor_changes_nothing(old, new):
    source = text("claim.bpmn")
    edited = source.replace(old, new).replace("<b:", "<").replace("</b:", "</").replace("xmlns:b=", "xmlns=")
    assert old in source
    assert read_definition(edited).digest == read_definition(source).digest


@pytest.mark.parametrize(("host", "reference"), [("a", "tns:a"), ("x:a", "x:a")])
def test_a_boundary_event_finds_its_host_with_or_without_a_prefix(host, reference):
    source = text("claim.bpmn").replace('attachedToRef="assess"', f'attachedToRef="{reference}"')
    assert (host, "overdue", "boundary") in edges(read_definition(source.replace('"assess"', f'"{host}"')))


@pytest.mark.parametrize(
    ("extension", "expected"),
    [
        ('<v:signavioLabel x="12.0" y="-4.5"/><v:signavioMetaData metaKey="bgcolor" metaValue="#fff"/>', {}),
        ('<v:signavioDiagramMetaData metaKey="revisionid" metaValue="7"/>', {}),
        ('<v:BizagiProperties><v:BizagiProperty name="borderColor" value="Red"/></v:BizagiProperties>', {}),
        ('<v:signavioMetaData metaKey="adapterclassname" metaValue="Mailer"/>', {"a": ["extensionElements"]}),
    ],
)
def test_an_editors_label_positions_and_colours_are_layout(extension, expected):
    source = '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process><task id="a"></task></process>'
    source += "</definitions>"
    edited = source.replace(
        "</task>", f'<extensionElements xmlns:v="urn:editor">{extension}</extensionElements></task>'
    )
    assert changes(source, edited) == expected
    assert (read_definition(edited).digest == read_definition(source).digest) == (not expected)


def test_flows_have_their_screened_names_and_a_subprocess_goes_on_from_its_end():
    source = text("claim.bpmn").replace('id="f1"', 'id="f1" name="over&#10;the limit"')
    found = drawn(source.replace('id="f3"', 'id="f3" name="see https://wiki.example/x"'))
    assert (found["filed", "assess"], found["overdue", "settled"]) == ("over the limit", "")
    assert {source for source, target in found if target == "settled"} == {"inspect", "overdue"}


def test_two_nodes_that_have_only_an_id_give_no_hint():
    source = text("claim.bpmn")
    assert report(source, source.replace("assess.start", "begin")).rename_hints == ()
