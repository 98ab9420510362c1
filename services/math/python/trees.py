"""A call's input, and the expression trees in it."""

from collections.abc import Iterator
from dataclasses import dataclass

from outcome import Invalid


@dataclass(frozen=True)
class Number:
    text: str


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Call:
    head: str
    args: tuple["Tree", ...]


type Tree = Number | Name | Call


def read_tree(given: object) -> Tree:
    match given:
        case {"number": str(text)}:
            return Number(text)
        case {"symbol": str(text)}:
            return Name(text)
        case {"call": str(head), "args": list(args)}:
            return Call(head, tuple(read_tree(arg) for arg in args))
    raise Invalid("An expression is missing or malformed.")


def walk(tree: Tree) -> Iterator[Tree]:
    yield tree
    if isinstance(tree, Call):
        for arg in tree.args:
            yield from walk(arg)


def items(tree: Tree) -> list[Tree]:
    """The members of a list. Anything else stands for a list of itself."""
    return list(tree.args) if is_list(tree) and isinstance(tree, Call) else [tree]


def is_list(tree: Tree) -> bool:
    return isinstance(tree, Call) and tree.head == "list"


def name_of(tree: Tree) -> str:
    if not isinstance(tree, Name) or tree.text in ("i", "pi", "oo"):
        raise Invalid("A variable must be one name, such as x, and not i, pi or oo.")
    return tree.text


@dataclass(frozen=True)
class Input:
    """The service has checked the fields against the tool's schema."""

    fields: dict[str, object]

    def tree(self, key: str) -> Tree:
        return read_tree(self.fields.get(key))

    def optional(self, key: str) -> Tree | None:
        return self.tree(key) if key in self.fields else None

    def trees(self, key: str) -> list[Tree]:
        return [read_tree(member) for member in self._list(key)]

    def integers(self, key: str) -> list[int]:
        return [member for member in self._list(key) if isinstance(member, int)]

    def integer(self, key: str, default: int) -> int:
        given = self.fields.get(key)
        return given if isinstance(given, int) else default

    def word(self, key: str, default: str) -> str:
        return str(self.fields.get(key, default))

    def record(self, key: str) -> dict[str, object]:
        given = self.fields.get(key)
        return given if isinstance(given, dict) else {}

    def every_tree(self) -> list[Tree]:
        found = [*self.record("define").values()]
        for key, given in self.fields.items():
            if key not in ("assume", "define"):
                found += given if isinstance(given, list) else [given]
        return [read_tree(member) for member in found if isinstance(member, dict)]

    def _list(self, key: str) -> list[object]:
        given = self.fields.get(key)
        return given if isinstance(given, list) else []
