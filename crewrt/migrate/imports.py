"""Rewriting one Python file's imports."""

import ast
from collections.abc import Collection, Iterator

from crewrt.migrate.editing import Edit, Source, apply, lead, newline, removal
from crewrt.migrate.names import EMBEDCHAIN, Place, area, equivalent, exported


def rewrite(text: str, tree: ast.Module, packages: Collection[str]) -> str:
    """`text` with whatever it takes from `packages` taken from crewrt, where crewrt has it."""
    source = _Source(text, tree)
    edits: list[Edit] = []
    plain: dict[str, list[ast.alias]] = {}
    for node in source.nodes:
        if isinstance(node, ast.ImportFrom) and not node.level:
            if str(node.module).partition(".")[0] in packages or (node.module == EMBEDCHAIN and "RagTool" in text):
                edits += source.from_import(node)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                if (top := alias.name.partition(".")[0]) in packages:
                    plain.setdefault(alias.asname or top, []).append(alias)
    for bound, aliases in plain.items():
        edits += source.plain_import(bound, aliases)
    return apply(text, edits)


class _Source(Source):
    def from_import(self, node: ast.ImportFrom) -> Iterator[Edit]:
        """Names are grouped by their new module. The statement keeps one group, and the others get lines above it."""
        old = str(node.module)
        groups: dict[str, dict[ast.alias, str]] = {}
        for alias in node.names:
            module, name = self._place(old, alias) or (old, alias.name)
            groups.setdefault(module, {})[alias] = _spelt(name, alias.asname or alias.name)
        home = old if old in groups else next(iter(groups))
        kept = groups.pop(home)
        start, end = self.span(node)
        indent = lead(self.text, start)
        between = "; " if indent.strip() else newline(self.text) + indent
        above = "".join(
            f"from {module} import {', '.join(names.values())}{between}" for module, names in groups.items()
        )
        yield Edit(start, start, above)
        if groups and (node.lineno == node.end_lineno or self.text[end - 1] != ")"):
            yield Edit(start, end, f"from {home} import {', '.join(kept.values())}")
            return
        at = self.text.index(old, start)
        yield Edit(at, at + len(old), home)
        for alias in node.names:
            if alias not in kept:
                yield removal(self.text, *self.span(alias))
            elif kept[alias] != _spelt(alias.name, alias.asname or alias.name):
                yield Edit(*self.span(alias), kept[alias])

    def _place(self, module: str, alias: ast.alias) -> Place | None:
        if alias.name != "*":
            return equivalent(module, alias.name)
        # A star hides what is taken, so it moves only if its module is one that is known to be covered.
        home = area(module)
        if home == "crewrt" and module != "crewai":
            return None
        used = {node.id for node in self.nodes if isinstance(node, ast.Name)}
        bound = {node.asname or node.name for node in self.nodes if isinstance(node, ast.alias)}
        bound |= {node.name for node in self.nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)}
        lost = {name for name in used - bound - exported(home) if name.endswith(("Tool", "Event"))}
        return None if lost else Place(home, "*")

    def plain_import(self, bound: str, aliases: list[ast.alias]) -> list[Edit]:
        """`import crewai` moves together with every `crewai.X` in the file, or not at all."""
        first = aliases[0]
        parents = {node.value: node for node in self.nodes if isinstance(node, ast.Attribute)}
        uses: dict[ast.expr, Place] = {}
        for node in self.nodes:
            if isinstance(node, ast.Name) and node.id == bound and isinstance(node.ctx, ast.Load):
                module, outer = first.name if first.asname else bound, parents.get(node)
                while outer and not (place := _place_of(module, outer, parents.get(outer))):
                    module, outer = f"{module}.{outer.attr}", parents.get(outer)
                if not outer or not place or not isinstance(outer.ctx, ast.Load):
                    return []
                uses[outer] = place
        if not uses and any("." in alias.name for alias in aliases):
            return []
        modules = sorted({place.module for place in uses.values()}) or [area(first.name)]
        if first.asname and len(modules) == 1:
            imported, prefix = f"{modules[0]} as {bound}", bound
        else:
            imported, prefix = ", ".join(modules), None
        return [
            *(Edit(*self.span(alias), imported) for alias in aliases),
            *(Edit(*self.span(node), f"{prefix or place.module}.{place.name}") for node, place in uses.items()),
        ]


def _place_of(module: str, name: ast.Attribute, outer: ast.Attribute | None) -> Place | None:
    """Where one link of a dotted name goes. `crewai.flow.human_feedback` is a function, and also its module."""
    if outer and name.attr.islower() and equivalent(f"{module}.{name.attr}", outer.attr):
        return None
    return equivalent(module, name.attr)


def _spelt(name: str, bound: str) -> str:
    return name if name == bound else f"{name} as {bound}"
