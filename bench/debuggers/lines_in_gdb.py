"""Runs inside gdb: finds which lines a program runs, or records its variables at the hits of some lines.

A value is recorded as a tree in the notation of `dbgkeep watch`, from gdb's own reading of it.
"""

import json
import os
import re
from typing import Any

import gdb

Tree = dict[str, Any]
ANYTHING: Tree = {"any": True}
MAX_DEPTH = 5
# Of a longer array, `watch` folds the repeats, so only the first element is compared.
MAX_ELEMENTS = 9


def leaf(text: str) -> Tree:
    return {"text": text}


def group(opening: str, items: list[tuple[str, Tree]], closing: str) -> Tree:
    return {"open": opening, "items": items, "close": closing}


def plain_name(name: str | None) -> str:
    return "" if not name or name.startswith("(") else name.split("<")[0].rsplit("::", 1)[-1]


def text_at(address: int, length: int | None) -> Tree:
    """The start of a string, as far as it is plain."""
    data = bytes(gdb.selected_inferior().read_memory(address, min(length, 40))) if length else b""
    while length is None and len(data) < 40 and not data.endswith(b"\0"):
        data += bytes(gdb.selected_inferior().read_memory(address + len(data), 1))
    plain = re.match(rb"[ !#-\[\]-~]*", data)
    return {"string": plain[0].decode() if plain else ""}


def elements(first: gdb.Value, length: int, is_rust: bool, depth: int) -> Tree:
    opening, closing = "[]" if is_rust else "{}"
    if length > MAX_ELEMENTS:
        return group(opening, [("", tree(first.dereference(), is_rust, depth + 1))], "") | {"rest": True}
    return group(opening, [("", tree((first + at).dereference(), is_rust, depth + 1)) for at in range(length)], closing)


def first_pointer(value: gdb.Value) -> gdb.Value | None:
    if value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR:
        return value
    fields = value.type.fields() if value.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT else []
    return next((found for it in fields if (found := first_pointer(value[it])) is not None), None)


def library_value(value: gdb.Value, name: str, is_rust: bool, depth: int) -> Tree | None:
    """Strings, slices and vectors."""
    names = [it.name for it in value.type.strip_typedefs().fields()]
    if is_rust and names == ["data_ptr", "length"]:
        if re.search(r"(&|&mut |const |mut |<)str\b", name):
            return text_at(int(value["data_ptr"]), int(value["length"]))
        return elements(value["data_ptr"], int(value["length"]), is_rust, depth)
    if name.startswith(("std::collections::hash::map::HashMap<", "std::collections::hash::set::HashSet<")):
        return ANYTHING
    if name == "alloc::string::String":
        return text_at(int(first_pointer(value) or 0), int(value["vec"]["len"]))
    if name.startswith("alloc::vec::Vec<") and (start := first_pointer(value)) is not None:
        return elements(start.cast(value.type.template_argument(0).pointer()), int(value["len"]), is_rust, depth)
    if name.startswith(("std::__cxx11::basic_string<char,", "std::vector<")) and value.address:
        words = value.address.cast(gdb.lookup_type("unsigned long").pointer())
        if "basic_string<char" in name[:40] and not name.startswith("std::vector"):
            return text_at(int(words[0]), int(words[1]))
        element = value.type.strip_typedefs().template_argument(0)
        length = (int(words[1]) - int(words[0])) // element.sizeof
        return ANYTHING if "<bool" in name else elements(words[0].cast(element.pointer()), length, is_rust, depth)
    return None


def record(value: gdb.Value, is_rust: bool, depth: int) -> Tree:
    ty = value.type.strip_typedefs()
    name = ty.name or ty.tag or ""
    if (known := library_value(value, name, is_rust, depth)) is not None:
        return known
    fields = [it for it in ty.fields() if hasattr(it, "bitpos")]
    if not is_rust:
        if not fields:
            return ANYTHING
        labels = ("<BASE> = " if it.is_base_class else f"{it.name} = " if it.name else "" for it in fields)
        return group(
            "{", [(label, tree(value[it], is_rust, depth + 1)) for label, it in zip(labels, fields, strict=True)], "}"
        )
    # gdb has resolved an enum to its tag and its variant.
    variants = (
        [it for it in fields if it.name and it.type and it.type.name == f"{name}::{it.name}"]
        if fields and ty.code == gdb.TYPE_CODE_STRUCT
        else []
    )
    if variants:
        return record(value[variants[-1]], is_rust, depth)
    fields = [it for it in fields if not str(it.type).split("<")[0].endswith("PhantomData")]
    short = plain_name(re.sub(r"<.*>(?=::\w+$)", "", name))
    # The names of closures and trait objects are spelt otherwise, and the layout of a vtable is the compiler's.
    if "{" in short or name.startswith(("&", "*", "alloc::boxed::Box<dyn")):
        return ANYTHING
    if all((it.name or "").startswith("__") for it in fields):
        items = [("", tree(value[it], is_rust, depth + 1)) for it in fields]
        return group(f"{short}(", items, ")") if fields or not short else leaf(short)
    return group(f"{short} {{", [(f"{it.name}: ", tree(value[it], is_rust, depth + 1)) for it in fields], "}")


def tree(value: gdb.Value, is_rust: bool, depth: int) -> Tree:
    def is_character(ty: gdb.Type) -> bool:
        return not is_rust and ty.sizeof == 1 and "char" in str(ty.strip_typedefs())

    try:
        ty = value.type.strip_typedefs()
        if depth > MAX_DEPTH or value.is_optimized_out:
            return ANYTHING
        if ty.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            return {"reference": tree(value.referenced_value(), is_rust, depth + 2)}
        if ty.code == gdb.TYPE_CODE_PTR:
            if int(value) == 0:
                return leaf("0x0")
            # Inside a value, `watch` prints what a reference or a box leads to, and gdb does not say which pointers those are.
            if is_rust and depth > 0:
                return ANYTHING
            return {"pointer": text_at(int(value), None) if is_character(ty.target()) else ANYTHING}
        if ty.code == gdb.TYPE_CODE_ARRAY and value.address:
            if is_character(ty.target()):
                return text_at(int(value.address), ty.sizeof)
            length = ty.range()[1] + 1
            return elements(value.address.cast(ty.target().pointer()), length, is_rust, depth)
        if ty.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            return record(value, is_rust, depth)
        if ty.code == gdb.TYPE_CODE_ENUM:
            names = [it.name or "" for it in ty.fields() if it.enumval == int(value)]
            return leaf(names[0].rsplit("::", 1)[-1] if names else str(int(value)))
        if ty.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
            return {"number": str(value).split()[0]} if ty.sizeof else leaf("()")
        return leaf(str(value)) if ty.code in (gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_FLT) else ANYTHING
    except (gdb.error, OverflowError, RuntimeError, ZeroDivisionError):
        return ANYTHING


def variables(frame: gdb.Frame, line: int) -> dict[str, Tree]:
    """Those that can have a value at the start of a line."""
    found: dict[str, Tree] = {}
    block: gdb.Block | None = frame.block()
    is_rust = frame.language() == "rust"  # type: ignore[no-untyped-call]
    while block is not None:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument) and symbol.name not in found:
                is_declared = symbol.is_argument or symbol.line < line
                found[symbol.name] = tree(symbol.value(frame), is_rust, 0) if is_declared else ANYTHING
        block = None if block.function else block.superblock
    return found


def outermost_block(address: int | None) -> int:
    block = gdb.block_for_pc(address or 0)
    while block and not block.function:
        block = block.superblock
    return block.start if block else 0


class Reached(gdb.Breakpoint):
    def __init__(self, address: int, place: str, reached: list[str]) -> None:
        super().__init__(f"*{address:#x}", internal=True)
        self.place, self.reached = place, reached

    def stop(self) -> bool:
        self.reached.append(self.place)
        self.enabled = False
        return False


class Recorded(gdb.Breakpoint):
    def __init__(self, place: str, numbers: list[int], hits: list[Any]) -> None:
        super().__init__(place, internal=True)
        self.line, self.numbers, self.hits = int(place.rsplit(":", 1)[1]), numbers, hits
        # gdb stops several times in one pass of a line that starts in several blocks, so only the first can be paired.
        functions = [outermost_block(it.address) for it in self.locations]
        if len(set(functions)) < len(functions):
            self.numbers = [1]

    def stop(self) -> bool:
        frame = gdb.newest_frame()
        is_wanted = len(self.hits) + 1 in self.numbers and frame.find_sal().line == self.line
        self.hits.append(variables(frame, self.line) if is_wanted else None)
        self.enabled = len(self.hits) < max(self.numbers)
        return False


def main() -> None:
    with open(os.environ["REQUEST"]) as file:
        request = json.load(file)
    gdb.execute(f"set disable-randomization {'off' if request.get('randomizes') else 'on'}")
    gdb.execute("set breakpoint always-inserted on")
    gdb.execute("starti")
    result: Any
    if "addresses" in request:
        result = []
        bias = int((gdb.execute("info proc mappings", to_string=True) or "").split("objfile")[1].split()[0], 16)
        for address, place in request["addresses"]:
            Reached(address + bias, place, result)
    else:
        result = {}
        for place in request["places"]:
            recorded = Recorded(place, request["hits"], [])
            result[place] = {"most": max(recorded.numbers), "hits": recorded.hits}
    gdb.execute("continue")
    with open(request["output"], "w") as file:
        json.dump(result, file)


main()
