"""Write the API reference from crewrt's docstrings, and print each public name that has no description.

python docs/reference/make.py [FOLDER]
"""

import sys
from enum import Enum
from pathlib import Path

import griffe
from exports import (
    ROOT,
    SUPPORTING,
    constructor,
    exported,
    find,
    imported,
    is_set_in_init,
    lineage,
    members,
    public_modules,
)
from markup import anchor, code, escaped, prose, sentences, table
from pydantic import BaseModel
from spelling import classes_in, default_of, is_type_alias, parameters, pieces, signature, type_arguments, type_text
from typing_extensions import is_typeddict

NOTICE = "<!-- Made from the docstrings by docs/reference/make.py. Edit those, not this page. -->"
INDEX = """# API reference

Every public class and function, by the module that you import it from. The [manual](../../README.md) shows how they
work together. A method whose name starts with `a`, such as `akickoff`, is the async form of the one without it."""
TYPES = "types"
TYPES_SUMMARY = "Options that functions take, and objects that they accept or return. You seldom need to import these."
FIELDS = ["Field", "Type", "Default", "Description"]

Member = list[griffe.Object]
"""The definitions of one member of a class: the one in force, then those that it overrides."""


class Reference:
    """Puts each definition on one page, and writes the pages."""

    def __init__(self) -> None:
        self.modules = public_modules()
        self.homes: dict[str, tuple[str, str]] = {}
        """The page and the name of each definition, by its path."""
        self.unexported: list[griffe.Class] = []
        self.undescribed: set[str] = set()
        # A name that several modules export belongs to the one that defines it, and to `crewrt` only as a last resort.
        for module in sorted(self.modules, key=lambda module: module == "crewrt"):
            for name, found in self.modules[module].items():
                if found.path not in self.homes or (module != "crewrt" and found.path.startswith(f"{module}.")):
                    self.homes[found.path] = (module, name)
        for path in SUPPORTING:
            self.url(exported(*path.rsplit(".", 1)))

    def pages(self) -> dict[str, str]:
        """The text of each page, by its file's name."""
        pages = {module: self.module_page(module) for module in self.modules}
        pages[TYPES] = self.types_page()
        rows = [[f"[`{module}`]({module}.md)", summary(find(module))] for module in self.modules]
        rows.append([f"[Supporting types]({TYPES}.md)", TYPES_SUMMARY])
        pages["README"] = [INDEX, table(["Module", "What it holds"], rows)]
        return {f"{page}.md": "\n\n".join(filter(None, [NOTICE, *blocks])) + "\n" for page, blocks in pages.items()}

    def module_page(self, module: str) -> list[str]:
        names = self.modules[module].values()
        blocks = [f"# {module}", "[All modules](README.md)"]
        if module == "crewrt.errors":
            blocks += [summary(find(module)), "\n".join(self.error_tree(find("crewrt.errors.CrewError")))]
        else:
            blocks += self.docstring(find(module))
            blocks.append(table(["Name", "What it is"], [[self.link(found), summary(found)] for found in names]))
        for found in names:
            if self.homes[found.path][0] == module:
                blocks += self.entry(found)
        return blocks

    def types_page(self) -> list[str]:
        entries = {cls.path: self.entry(cls) for cls in self.unexported}  # the list grows as entries name more types
        classes = sorted(self.unexported, key=lambda cls: (cls.name, cls.path))
        contents = table(["Name", "What it is"], [[self.link(cls), summary(cls)] for cls in classes])
        blocks = ["# Supporting types", "[All modules](README.md)", TYPES_SUMMARY, contents]
        return blocks + [block for cls in classes for block in entries[cls.path]]

    def error_tree(self, error: griffe.Class, depth: int = 0) -> list[str]:
        lines = [f"{'  ' * depth}- {self.link(error)}: {summary(error)}"]
        public = {found.path: found for names in self.modules.values() for found in names.values()}
        for found in sorted(public.values(), key=lambda found: found.name):
            if found.is_class and imported(error) in imported(found).__bases__:
                lines += self.error_tree(found, depth + 1)
        return lines

    def heading(self, found: griffe.Object) -> str:
        """A class says that it is one, so that `Flow` and `flow` have different anchors."""
        name = self.homes[found.path][1]
        return f"class {name}" if found.is_class else name

    def url(self, found: griffe.Object) -> str:
        """Where a definition is described. A class that no module exports gets its place by being linked to."""
        if found.path not in self.homes:
            self.homes[found.path] = (TYPES, found.name)
            self.unexported.append(found)
        return f"{self.homes[found.path][0]}.md#{anchor(self.heading(found))}"

    def link(self, found: griffe.Object) -> str:
        url = self.url(found)
        return f"[`{self.homes[found.path][1]}`]({url})"

    def linked_type(self, annotation: griffe.Expr | str | None) -> str:
        if annotation is None:
            return ""
        if not (linked := self.described_in(annotation)):
            return f"`{type_text(annotation)}`"
        text = ""
        for piece in pieces(annotation):
            name = escaped(piece if isinstance(piece, str) else piece.name)
            text += f"[{name}]({self.url(piece)})" if piece in linked else name
        return f"<code>{text}</code>"

    def described_in(self, annotation: griffe.Expr | str | None) -> list[griffe.Class]:
        """The classes in a type that have an entry to link to."""
        return [cls for cls in classes_in(annotation) if cls.path in self.homes or is_typeddict(imported(cls))]

    def entry(self, found: griffe.Object) -> list[str]:
        page, name = self.homes[found.path]
        blocks = [f"## {self.heading(found)}"]
        if page != TYPES:
            module = "crewrt" if self.modules["crewrt"].get(name) is found else page
            blocks.append(f"`from {module} import {name}`")
        if found.is_class:
            return blocks + self.class_entry(found)
        if found.is_function:
            return blocks + self.function_entry([found], name, {})
        if is_type_alias(found):
            blocks.append(f"Stands for {self.linked_type(found.value)}.")
        elif isinstance(found.value, griffe.ExprCall):
            blocks.append(f"An instance of {self.linked_type(found.value.function)}.")
        return blocks + self.docstring(found)

    def class_entry(self, cls: griffe.Class) -> list[str]:
        # A base that users can import has an entry of its own. The members of any other are shown as this class's.
        bases = [base for base in lineage(cls)[1:] if base.path in self.homes and self.homes[base.path][0] != TYPES]
        elsewhere = {owner.path for base in bases for owner in lineage(base)}
        own, inherited = [], []
        for definitions in members(cls).values():
            (inherited if definitions[0].parent.path in elsewhere else own).append(definitions)

        blocks = [self.subclass_line(cls, bases), *self.docstring(cls)]
        if init := constructor(cls):
            blocks.append(code(signature(init, self.homes[cls.path][1], {})))
            blocks += self.docstring(init) if init.docstring else []
            blocks += self.types_of([init], {})
        return blocks + self.member_tables(cls, own) + self.inheritance(cls, inherited) + self.methods(cls, own)

    def subclass_line(self, cls: griffe.Class, bases: list[griffe.Class]) -> str:
        further = {ancestor.path for base in bases for ancestor in lineage(base)[1:]}
        names = [self.link(base) for base in bases if base.path not in further]
        for base in imported(cls).__bases__:
            if base.__module__ == "builtins" and issubclass(base, BaseException):
                names.append(f"`{base.__name__}`")
        return f"Subclass of {' and '.join(names)}." if names else ""

    def member_tables(self, cls: griffe.Class, own: list[Member]) -> list[str]:
        fields, properties = [], []
        for member in own:
            first = member[0]
            if "property" in first.labels:
                properties.append([f"`{first.name}`", self.linked_type(first.annotation), self.description(member)])
            elif not is_method(first):
                fields.append(self.field_row(cls, member))
        header = ["Member", "", "Value", "Description"] if issubclass(imported(cls), Enum) else FIELDS
        return [table(header, fields), table(["Property", "Type", "Description"], properties)]

    def inheritance(self, cls: griffe.Class, inherited: list[Member]) -> list[str]:
        """A model's fields are given in full, since they are its arguments. The rest are only named."""
        arguments = getattr(imported(cls), "model_fields", {})
        rows = [self.field_row(cls, member) for member in inherited if member[0].name in arguments]
        names = [f"`{member[0].name}`" for member in inherited if member[0].name not in arguments]
        blocks = ["<details><summary>Inherited fields</summary>", table(FIELDS, rows), "</details>"] if rows else []
        return [*blocks, f"Also inherits {', '.join(names)}." if names else ""]

    def methods(self, cls: griffe.Class, own: list[Member]) -> list[str]:
        links, blocks = [], []
        for member in sorted(own, key=lambda member: member[0].name):
            first = member[0]
            if not is_method(first):
                continue
            heading = f"{self.homes[cls.path][1]}.{first.name}"
            links.append(f"[`{first.name}`](#{anchor(heading)})")
            blocks.append(f"### `{heading}`")
            if first.is_function:
                blocks += self.function_entry(member, first.name, type_arguments(cls, first.parent))
            else:
                blocks.append(f"Another name for `{first.value}`.")
        return [f"Methods: {', '.join(links)}." if len(links) > 3 else "", *blocks]

    def function_entry(self, member: Member, name: str, variables: dict[str, griffe.Expr | str]) -> list[str]:
        forms = member[0].overloads or [member[0]]
        signatures = code("\n".join(signature(form, name, variables) for form in forms))
        described = next((found for found in member if found.docstring), member[0])
        return [signatures, *self.docstring(described), *self.types_of(forms, variables)]

    def types_of(self, forms: list[griffe.Function], variables: dict[str, griffe.Expr | str]) -> list[str]:
        """Links for a signature, since a code block can hold none."""
        options, types = {}, {}
        for form in forms:
            for parameter in parameters(form):
                for cls in self.described_in(parameter.annotation):
                    if str(parameter.annotation).startswith("Unpack["):
                        keys = ", ".join(f"`{key}`" for key in members(cls))
                        options[cls.path] = f"`**{parameter.name}` are the keys of {self.link(cls)}: {keys}."
                    else:
                        types[cls.path] = self.link(cls)
            for returned in (form.returns, variables.get(str(form.returns))):
                types |= {cls.path: self.link(cls) for cls in self.described_in(returned)}
        return [*options.values(), f"Types: {', '.join(types.values())}." if types else ""]

    def field_row(self, cls: griffe.Class, definitions: Member) -> list[str]:
        first, live = definitions[0], imported(cls)
        annotation = next((found.annotation for found in definitions if found.annotation), None)
        field = live.model_fields.get(first.name) if issubclass(live, BaseModel) else None
        default, init = default_of(first, field), constructor(cls)
        argument = init.parameters[first.name] if init and first.name in init.parameters else None
        if is_set_in_init(first):
            annotation, default = annotation or (argument and argument.annotation), None
        elif field and field.is_required() and argument and argument.default not in (None, "None"):
            field, default = None, str(argument.default)
        shown = f"`{default}`" if default else ""
        if field is not None and field.is_required():
            shown = "required"
        elif default and default.startswith("_"):  # a private name would tell the reader nothing
            shown = "built in"
        return [f"`{first.name}`", self.linked_type(annotation), shown, self.description(definitions)]

    def description(self, definitions: Member) -> str:
        """What a field or property is for. One that overrides another, and says nothing, means the same."""
        for found in definitions:
            field = getattr(imported(found.parent), "model_fields", {}).get(found.name)
            if found.docstring:
                return sentences(found.docstring.value)
            if field and field.description:
                return sentences(field.description)
        self.undescribed.add(definitions[-1].path)
        return ""

    def docstring(self, found: griffe.Object) -> list[str]:
        if not found.docstring:
            self.undescribed.add(found.path)
            return []
        blocks = []
        for section in found.docstring.parse("google", warnings=False, returns_multiple_items=False):
            match section.kind.value:
                case "text":
                    blocks.append(prose(section.value))
                case "parameters":
                    rows = [[f"`{item.name}`", sentences(item.description)] for item in section.value]
                    blocks.append(table(["Argument", "Description"], rows))
                case "raises":
                    blocks += [f"Raises `{item.annotation}`: {sentences(item.description)}" for item in section.value]
                case "returns" | "yields" as kind:
                    blocks += [f"{kind.title()}: {sentences(item.description)}" for item in section.value]
                case kind:
                    raise ValueError(f"{found.path} has a docstring section that the reference cannot show: {kind}.")
        return blocks


def is_method(found: griffe.Object) -> bool:
    """Whether it is a method, or another name for one."""
    return found.is_function or str(found.value) in found.parent.functions


def summary(found: griffe.Object) -> str:
    """The first sentence of a docstring."""
    if not found.docstring:
        return ""
    paragraph = " ".join(found.docstring.value.split("\n\n")[0].split())
    return sentences(paragraph.partition(". ")[0].removesuffix(".") + ".")


def main(folder: Path) -> None:
    reference = Reference()
    pages = reference.pages()
    for page in folder.glob("*.md"):
        if page.name not in pages and page.read_text("utf-8").startswith(NOTICE):
            page.unlink()
    for name, text in pages.items():
        (folder / name).write_text(text, "utf-8", newline="\n")
    for path in sorted(reference.undescribed):
        print(f"No description: {path}")


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))  # describe this checkout, whichever crewrt is installed
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
