"""A StepId is never sorted, parsed or ranged over. This reads all of pilot's source for code that does.

It knows a StepId by name (`step_id`, `step.id`, `report.added`) or annotation, and follows it through variables.
"""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ID_NAME = re.compile(r"(^|_)step_ids?$")
ID_LISTS = {"added", "removed", "retained", "changed", "renamed", "sources", "targets"}
ORDERING = {"sorted", "min", "max", "sort", "nsmallest", "nlargest", "heapify", "heappush", "insort", "bisect"}
CONVERTING = {"int", "float", "Decimal", "Fraction", "ord", "range", "Version"}
MATCHING = {"match", "fullmatch", "search", "findall", "finditer", "sub", "split"}
TAKING_APART = {
    *("split", "rsplit", "partition", "rpartition", "startswith", "endswith", "removeprefix", "removesuffix"),
    *("isdigit", "isdecimal", "isnumeric", "lower", "upper", "casefold", "strip", "lstrip", "rstrip"),
}
PASSING_ON = {"list", "set", "tuple", "frozenset", "dict", "reversed", "str", "iter", "next", "fromkeys", "filter"}
ORDERED_LOOKUP = re.compile(r"step_id__(gte?|lte?|range|i?startswith|i?endswith|i?regex|iexact)$")
ORDERED_SQL = re.compile(r"order\s+by[^;)]*\bstep_id", re.IGNORECASE)
SHAPE_CHECK = "validate_step_id"  # looks for line breaks, and draws no meaning from the id


def called(node):
    return getattr(node.func, "attr", getattr(node.func, "id", ""))


def names_a_column(node):
    return any(
        isinstance(part, ast.Constant) and ID_NAME.search(str(part.value).lstrip("-")) for part in ast.walk(node)
    )


class Audit:
    def __init__(self, scope):
        self.nodes = list(ast.walk(scope))
        self.known = set()
        for _ in range(3):  # an id may pass through a few variables
            for node in self.nodes:
                self.follow(node)

    def follow(self, node):
        match node:
            case ast.arg(annotation=annotation) if annotation and re.search(r"StepId\b", ast.unparse(annotation)):
                self.known.add(node.arg)
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=value)
                | ast.NamedExpr(target=ast.Name(id=name), value=value)
                | ast.For(target=ast.Name(id=name), iter=value)
                | ast.comprehension(target=ast.Name(id=name), iter=value)
            ) if self.holds_ids(value):
                self.known.add(name)

    def holds_ids(self, node):
        match node:
            case ast.Name(id=name):
                return name in self.known or bool(ID_NAME.search(name))
            case (
                ast.Attribute(value=owner, attr=name) | ast.Subscript(value=owner, slice=ast.Constant(value=str(name)))
            ):
                is_of_step = name == "id" and re.search(r"steps?(\[.*\])?$", ast.unparse(owner))
                return bool(ID_NAME.search(name) or name in ID_LISTS or is_of_step)
            case ast.Call(func=ast.Attribute(value=owner, attr="keys" | "items" | "union" | "difference")):
                return self.holds_ids(owner)
            case ast.Call(args=arguments):
                return called(node) in PASSING_ON and any(map(self.holds_ids, arguments))
            case ast.BinOp(left=left, right=right):
                return self.holds_ids(left) or self.holds_ids(right)
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items) | ast.BoolOp(values=items):
                return any(map(self.holds_ids, items))
            case ast.ListComp(elt=item) | ast.SetComp(elt=item) | ast.GeneratorExp(elt=item) | ast.DictComp(key=item):
                return self.holds_ids(item)
            case ast.Lambda(body=item) | ast.Starred(value=item):
                return self.holds_ids(item)
        return False

    def offends(self, node):
        match node:
            case ast.Call():
                return self.call_offends(node)
            case ast.Compare(left=left, ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_], comparators=others):
                return any(map(self.is_one_id, [left, *others]))
            case ast.Subscript(value=value):
                return self.is_one_id(value)
            case ast.Assign(targets=[ast.Name(id="ordering")], value=value):
                return names_a_column(value)
            case ast.keyword(arg=str(name)):
                return bool(ORDERED_LOOKUP.search(name))
            case ast.Constant(value=str(text)):
                return bool(ORDERED_SQL.search(text))
        return False

    def is_one_id(self, node):
        # Sets of ids may be compared, and lists of them sliced.
        return self.holds_ids(node) and ast.unparse(node).rstrip("']").endswith("id")

    def call_offends(self, node):
        name, owner = called(node), getattr(node.func, "value", None)
        takes_ids = any(map(self.holds_ids, node.args))
        if name in ORDERING:
            if key := next((word.value for word in node.keywords if word.arg == "key"), None):
                reads_id = isinstance(key, ast.Call) and names_a_column(key)
                return self.holds_ids(key) or reads_id or (takes_ids and ast.unparse(key).startswith(("str", "int")))
            return takes_ids or self.holds_ids(owner)
        if name in ("order_by", "Min", "Max", "Cast"):
            return any(map(names_a_column, node.args))
        if name == "map" and ast.unparse(node.args[0]) in CONVERTING:
            return takes_ids
        return (name in CONVERTING | MATCHING and takes_ids) or (name in TAKING_APART and self.holds_ids(owner))


def offences(source):
    scopes = []
    for node in ast.parse(source).body:
        scopes += node.body if isinstance(node, ast.ClassDef) else [node]
    audits = [Audit(scope) for scope in scopes if getattr(scope, "name", "") != SHAPE_CHECK]
    return [f"{node.lineno}: {ast.unparse(node)}" for audit in audits for node in audit.nodes if audit.offends(node)]


def test_no_module_sorts_parses_or_ranges_over_a_step_id():
    files = list((ROOT / "pilot").rglob("*.py"))
    assert ROOT / "pilot/core/stepids/stability.py" in files
    assert [f"{file.relative_to(ROOT)}:{found}" for file in files for found in offences(file.read_text())] == []


def test_no_template_or_graph_script_sorts_or_parses_a_step_id():
    pattern = re.compile(r"dictsort\w*:.(step_)?id|step_id\|(slice|add|lower|upper)|\.(sort|toSorted|split)\(|parseInt")
    files = [*(ROOT / "templates").rglob("*.html"), *(ROOT / "static/versions").glob("*.js")]
    assert [file.name for file in files if pattern.search(file.read_text())] == []


@pytest.mark.parametrize(
    "code",
    [
        "sorted(step_ids)",
        "sorted(report.added)",
        "sorted(steps, key=lambda step: step.id)",
        "rows.sort(key=attrgetter('step_id'))",
        "rows.sort(key=lambda row: (row.side, row['step_id']))",
        "sorted(step_ids, key=str.lower)",
        "ids = {step.id for step in steps}; both = ids | others; sorted(both)",
        "by_id = {result.step_id: result for result in results}; sorted(by_id.items())",
        "names = list(version.step_ids); names.sort()",
        "max(result.step_id for result in results)",
        "int(step.id)",
        "list(map(int, step_ids))",
        "[name.split('.') for name in definition.step_ids]",
        "step_id.startswith('step')",
        "step_id[4:]",
        "re.match('[0-9]+', step_id)",
        "first.step_id < second.step_id",
        "tallies.order_by('-step_id')",
        "tallies.filter(step_id__gt=last)",
        "ordering = ['step_id']",
        "cursor.execute('SELECT * FROM tally ORDER BY side, step_id')",
        "float(typed)",
    ],
)
def test_the_audit_catches(code):
    assert offences(f"def act(typed: StepId):\n    {code}")


@pytest.mark.parametrize("code", ["sorted(step_ids, key=position.get)", "max(len(step_ids), 1)", "step_ids[:10]"])
def test_the_audit_allows(code):
    assert offences(code) == []
