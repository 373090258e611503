from contextlib import contextmanager

from django.db import connection


@contextmanager
def statements():
    """The SQL that is run meanwhile, without its values. Django's own capture has no text for a prepared statement."""
    seen = []

    def noting(execute, sql, *rest):
        seen.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(noting):
        yield seen
