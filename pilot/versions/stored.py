"""Rebuilds stored records without checking them again: a later, stricter screen must not make history unreadable."""

from typing import Any

from pilot.core.stepids.definitions import DefinitionFormat, Rename, Step, Syntax, Transition, WorkflowDef
from pilot.core.stepids.stability import StepIdReport


def stored_definition(document: dict[str, Any]) -> WorkflowDef:
    return WorkflowDef.model_construct(
        steps=tuple(Step.model_construct(**step) for step in document["steps"]),
        transitions=tuple(
            Transition.model_construct(
                sources=tuple(each["sources"]), targets=tuple(each["targets"]), when=each["when"]
            )
            for each in document["transitions"]
        ),
        rewrite=document["rewrite"],
        renames=_renames(document["renames"]),
        format=DefinitionFormat(document["format"]),
        syntax=Syntax(document["syntax"]),
    )


def stored_report(document: dict[str, Any]) -> StepIdReport:
    lists: dict[str, Any] = {name: tuple(items) for name, items in document.items()}
    lists |= {name: _renames(document[name]) for name in ("renamed", "rename_hints")}
    return StepIdReport.model_construct(**lists)


def _renames(pairs: list[dict[str, str]]) -> tuple[Rename, ...]:
    return tuple(Rename.of(pair["from"], pair["to"]) for pair in pairs)
