"""For gdb: at the first calls of each helper, prints every scalar in the caller's variables.

No pass adds, removes or reorders a call, so the stops of two builds pair up exactly.
"""

from collections.abc import Iterator

import gdb

CALLS = 3
ELEMENTS = 4


def leaves(path: str, value: gdb.Value) -> Iterator[tuple[str, str]]:
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_ARRAY:
        for index in range(min(kind.range()[1] + 1, ELEMENTS)):
            yield from leaves(f"{path}[{index}]", value[index])
    elif kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        # A union's other members read bytes that were never written.
        fields = kind.fields()[: 1 if kind.code == gdb.TYPE_CODE_UNION else None]
        for field in filter(lambda field: field.name, fields):
            yield from leaves(f"{path}.{field.name}", value[field])
    elif not value.is_optimized_out:
        # Addresses differ between builds.
        is_pointer = kind.code == gdb.TYPE_CODE_PTR
        yield path, str(int(value) != 0) if is_pointer else str(value)


def variables(frame: gdb.Frame) -> Iterator[gdb.Symbol]:
    block: gdb.Block | None = frame.block()
    while block and not block.is_static:
        # Before its declaration a variable holds junk.
        yield from (s for s in block if s.is_argument or s.line < frame.find_sal().line)
        block = block.superblock


class Probe(gdb.Breakpoint):
    calls: int = 0

    def stop(self) -> bool:
        self.calls += 1
        caller = gdb.newest_frame().older()
        assert caller, "every helper is called from the program"
        for symbol in variables(caller):
            try:
                for path, text in leaves(f"{symbol.name}@{symbol.line}", symbol.value(caller)):
                    print(f"SEEN {self.location}#{self.calls} {path}={text}")
            except gdb.error:
                pass
        return self.calls == CALLS


with open("helpers") as helpers:
    probes = [Probe(name) for name in helpers.read().split()]
gdb.execute("run", to_string=False)
while gdb.selected_inferior().pid:
    for probe in probes:
        probe.enabled = probe.calls < CALLS
    gdb.execute("continue")
