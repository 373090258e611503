"""An app's tables are read and written by that app alone. Others call its services and selectors."""

import ast
import re
from pathlib import Path

import pytest
from django.apps import apps

SOURCE = Path(__file__).parents[1] / "pilot"
QUERYING = {"all", "filter", "exclude", "order_by", "count", "aggregate", "values", "values_list", "first", "exists"}
OURS = [model for model in apps.get_models() if model.__module__.startswith("pilot.")]


def owner(model):
    return model.__module__.split(".")[1]


BY_NAME = {model.__name__: owner(model) for model in OURS}
BY_TABLE = {model._meta.db_table: owner(model) for model in OURS}
BY_RELATION = {
    relation.get_accessor_name(): owner(relation.related_model)
    for model in OURS
    for relation in model._meta.related_objects
}


def owners_reached(code):
    """With each, its line. A join along a foreign key is no reach: it finds the rows of one's own table."""
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Attribute(value=ast.Name(id=name), attr="objects") if name in BY_NAME:
                yield BY_NAME[name], node.lineno
            case ast.Attribute(value=ast.Attribute(attr=name), attr=how) if name in BY_RELATION and how in QUERYING:
                yield BY_RELATION[name], node.lineno
            case ast.Constant(value=str(text)):
                tables = re.findall(r"\b(?:FROM|INTO|UPDATE) (\w+)", text)
                yield from ((BY_TABLE[table], node.lineno) for table in tables if table in BY_TABLE)


def test_no_app_reaches_into_the_tables_of_another():
    reaches = [
        f"{file.relative_to(SOURCE)}:{line} reaches into {app}"
        for file in SOURCE.rglob("*.py")
        for app, line in owners_reached(file.read_text())
        if app != file.relative_to(SOURCE).parts[0] and "migrations" not in file.parts
    ]
    assert reaches == []


@pytest.mark.parametrize("code", ["Run.objects.get()", "one.divergences.filter()", "'SELECT 1 FROM runs_run'"])
def test_each_way_of_reaching_is_seen(code):
    assert list(owners_reached(code)) == [("runs", 1)]
