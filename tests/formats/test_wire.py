from pilot.formats.wire import parse_records


def test_a_bad_line_names_its_cause_and_no_line_number_but_its_index():
    array, broken, fine = parse_records(b'[{}]\n{"a":}\n{"a": 1}', lines=True)
    assert "application/json" in array.message
    assert broken.message.endswith("at column 6")
    assert fine == {"a": 1}
