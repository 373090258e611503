"""What tells one run from another, in a form that can key a mapping."""

from pilot.core.records import SafeAutomationRunRef

AutomationKey = tuple[str, str]  # the project's ref, and its own
RunKey = tuple[str, str, str]  # the refs of the project, the automation and the run


def run_key(run: SafeAutomationRunRef) -> RunKey:
    return run.project_id, run.automation_id, run.run_id
