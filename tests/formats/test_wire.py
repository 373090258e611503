import json
import tracemalloc

import pytest

from pilot.core.errors import TooLargeError
from pilot.formats.wire import MAX_VALUES, parse_json, parse_records


def test_a_bad_line_names_its_cause_and_no_line_number_but_its_index():
    array, broken, fine = parse_records(b'[{}]\n{"a":}\n{"a": 1}', lines=True)
    assert "application/json" in array.message
    assert broken.message.endswith("at column 6")
    assert fine == {"a": 1}


@pytest.mark.parametrize("filler", [b"{},", b"[],", b"0,", b'"\\\\",', b'"\\"",', b"{}\n", b"{}\r"])
@pytest.mark.parametrize("start", [b"[", b'{"rows": [', b'{"cut": "short\n['])
def test_a_padded_body_is_refused_before_it_is_built(start, filler):
    body = start + filler * (15 * 2**20 // len(filler))
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError, match="10,000 records"):
            parse_records(body, lines=b"cut" in start or not filler.endswith(b","))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 3 * len(body)


def test_values_count_across_lines():
    with pytest.raises(TooLargeError, match="2,000,000"):
        parse_records((b'{"steps": [' + b"{}," * 1000 + b"{}]}\n") * 1000, lines=True)


def test_what_a_string_holds_is_no_value():
    source = '{"a": [",", "\\\\"]},' * (MAX_VALUES // 3)
    assert parse_json(json.dumps({"source": source}).encode()) == {"source": source}


def test_16_mib_of_the_shortest_steps_is_read():
    record = json.dumps({"steps": [{"step_id": "a", "status": "ok"}] * 1000}, separators=(",", ":")).encode() + b"\n"
    count = 16 * 2**20 // len(record)
    assert len(parse_records(record * count, lines=True)) == count


def test_an_object_with_endless_keys_is_refused_before_it_is_validated():
    with pytest.raises(TooLargeError, match="10,000 keys"):
        parse_json(json.dumps({"run": dict.fromkeys(range(10_001))}))
