from pilot.core.backoff import Backoff

BACKOFF = Backoff(first_seconds=0.5, longest_seconds=3)


def test_pauses_double_up_to_the_longest_however_many_tries_failed():
    assert [BACKOFF.pause(failures) for failures in (0, 1, 2, 3, 10**6)] == [0.5, 1, 2, 3, 3]


def test_a_pause_that_was_asked_for_holds_up_to_the_longest_and_jitter_never_shortens_it():
    assert [BACKOFF.pause(9, asked=asked, jitter=0.5) for asked in (0, 2, 60)] == [1.5, 2, 3]
