"""Reads readiness, and imports rows, as a client would."""

import itertools

WHY = {"reason": "Agreed by the team"}

_files = itertools.count(1)


def readiness(api, *figures, **filters):
    """Of the only automation that matches: these figures, or the states of the checks with these names."""
    found = api.get(f"automations/{api.one('automations/', **filters)['id']}/readiness/")
    found |= {f"{check['name']} check": check["state"] for check in found["checks"]}
    return [found.get(figure) for figure in figures]


def imported(api, rows, **how):
    """The id of a new import of one file."""
    import_id = api.ok("POST", "imports/", **how)["id"]
    file = {"file": f"{next(_files):016x}", "first_row": 0, "rows": rows}
    api.ok("POST", f"imports/{import_id}/rows/", file, **how)
    return import_id
