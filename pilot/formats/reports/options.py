"""What the person who imports says about their files. The command and the upload page fill in the same options."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import tzinfo

from pilot.formats.reports.paths import ResultPath
from pilot.formats.reports.run_ids import RunIdTemplate


@dataclass(frozen=True, slots=True)
class ImportOptions:
    """`defaults` fill the keys that a record leaves empty. `renames` maps a column's name to a key, or to none.

    `picks` has the path into a workflow's result for each `fields.NAME` and `tags.NAME`.
    """

    defaults: Mapping[str, str] = field(default_factory=dict)
    renames: Mapping[str, str] = field(default_factory=dict)
    run_id: RunIdTemplate | None = None
    format: str = ""
    zone: tzinfo | None = None
    date_order: str = ""
    decimal_mark: str = ""
    encoding: str = ""
    picks: Mapping[str, ResultPath] = field(default_factory=dict)
