"""Previews or imports uploaded files. They are read from memory, and nothing of them outlives the request."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pilot.core.actor import Actor
from pilot.core.errors import Problem
from pilot.core.records.reports import IngestAnswer, Observation
from pilot.core.records.vocabulary import Side
from pilot.core.roles import Capability
from pilot.core.validation.values import Scalar
from pilot.formats import reports
from pilot.runs.search.selectors import visible_runs
from pilot.sources.stores import LocalImport, check_rows

_MAX_REJECTIONS = 50
_RECORDS_SHOWN = 10
_SAMPLE = 200


@dataclass
class Upload:
    """What became, or would become, of the files. It holds only screened values."""

    is_preview: bool
    import_id: int | None = None
    outcome: reports.ImportTotals = field(default_factory=reports.ImportTotals)
    sample: list[Observation] = field(default_factory=list)
    """The first records that were taken."""
    paired: int | None = None
    """How many of the sample have a run whose other side has reported. None for an actor who may not read."""
    rejections: list[reports.Rejection] = field(default_factory=list)
    unreadable: list[tuple[str, Problem]] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    """Each note, with the first file that gave cause for it."""

    @property
    def first_records(self) -> list[tuple[Observation, list[tuple[str, Scalar]]]]:
        # The fields are listed here, since in a template a field named "items" would hide the method.
        return [(observation, list(observation.fields.items())) for observation in self.sample[:_RECORDS_SHOWN]]

    @property
    def project_id(self) -> str:
        projects = {observation.run.project_id for observation in self.sample}
        return projects.pop() if len(projects) == 1 else ""


def take_files(
    actor: Actor, files: Sequence[tuple[reports.ReportFile, reports.ImportOptions]], *, is_preview: bool
) -> Upload:
    for _, options in files:
        actor.require(Capability.REPORT, options.defaults.get("project_id"))
    upload = Upload(is_preview)

    stored = LocalImport(actor)

    def store(batch: reports.Rows) -> IngestAnswer:
        answer = check_rows(actor, batch) if is_preview else stored(batch)
        if room := _SAMPLE - len(upload.sample):
            refused = {error.index for error in answer.errors}
            taken = [record for index, record in enumerate(batch.rows) if index not in refused]
            upload.sample += map(Observation.model_validate, taken[:room])
        return answer

    saved = reports.SavedParts()
    for file, options in files if len(files) > 1 else ():
        reports.look_ahead(file, options, saved)
    for file, options in files:
        try:
            reader = reports.Reader(file, options, saved)
            for rejections in reports.load(reader, store, upload.outcome):
                upload.rejections += rejections[: _MAX_REJECTIONS - len(upload.rejections)]
        except reports.UnreadableError as refusal:
            upload.unreadable += [(file.label, problem) for problem in refusal.problems]
        else:
            for note in reader.notes():
                upload.notes.setdefault(note, file.label)
    upload.import_id = stored.id
    upload.notes |= dict.fromkeys(upload.outcome.notes(), "All files")
    if actor.can(Capability.READ):
        upload.paired = _count_paired(actor, upload.sample)
    return upload


def _count_paired(actor: Actor, sample: list[Observation]) -> int:
    """The commonest mistake is a run id that the two sides spell differently, and a preview can show it."""
    keys = [(o.run.project_id, o.run.automation_id, o.run.run_id, o.side) for o in sample]
    reported = set(keys)
    for run in visible_runs(actor).filter(ref__in={observation.run.run_id for observation in sample}):
        for side, time_ns in ((Side.CURRENT, run.current_ns), (Side.SHADOW, run.shadow_ns)):
            if time_ns is not None:
                reported.add((run.automation.project.ref, run.automation.ref, run.ref, side))
    other = {Side.CURRENT: Side.SHADOW, Side.SHADOW: Side.CURRENT}
    return sum((project, automation, ref, other[side]) in reported for project, automation, ref, side in keys)
