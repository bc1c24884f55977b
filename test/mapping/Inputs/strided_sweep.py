"""Generates array sections for `target update`, and judges what became of them.

usage: strided_sweep.py generate VERSION_FILE > sweep.c
       sweep | strided_sweep.py judge VERSION_FILE named|unnamed

The file's last word is clang's major version.
"""

import math
import random
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

SECTION_COUNT = 360
TYPES = {"char": 1, "short": 2, "int": 4, "double": 8, "struct Triple": 12}
STORAGES = ["array", "array", "pointer", "vla", "member", "member pointer", "rows"]
ROW_GAP = 48  # Between the rows that an array of pointers leads to.


@dataclass(frozen=True)
class Part:
    """A bound: written as a `number` or a `variable`, or `omitted`."""

    value: int
    form: str

    @property
    def is_variable(self) -> bool:
        return self.form == "variable"

    def __str__(self) -> str:
        forms = {"number": str(self.value), "variable": f"v{self.value}", "omitted": ""}
        return forms[self.form]


@dataclass(frozen=True)
class Dimension:
    extent: int
    first: Part
    count: Part = Part(1, "omitted")
    step: Part = Part(1, "omitted")
    is_section: bool = False

    def __str__(self) -> str:
        if not self.is_section:
            return f"[{self.first}]"
        step = "" if self.step.form == "omitted" else f" :{self.step}"
        return f"[{self.first}:{self.count}{step}]"


@dataclass(frozen=True)
class Section:
    storage: str
    element: str
    direction: str
    dimensions: list[Dimension]
    extents: list[int]  # It may have more dimensions than the section names.

    @property
    def leading(self) -> list[Dimension]:
        first = next(i for i, d in enumerate(self.dimensions) if d.is_section)
        return self.dimensions[:first]

    @property
    def described(self) -> list[Dimension]:
        return self.dimensions[len(self.leading) :]

    @property
    def variable(self) -> str:
        return "s.a" if self.storage.startswith("member") else "a"

    @property
    def text(self) -> str:
        return self.variable + "".join(map(str, self.dimensions))

    def size_from(self, rank: int) -> int:
        return TYPES[self.element] * math.prod(self.extents[rank:])

    def pitch(self, rank: int) -> int:
        return self.size_from(rank + 1) + ROW_GAP * (
            self.storage == "rows" and rank == 0
        )

    def __str__(self) -> str:
        shape = f"{self.storage} of {self.element}{self.extents}"
        return f"{self.direction}({self.text}), {shape}"


def choose_dimension(dice: random.Random, extent: int, place: str) -> Dimension:
    """`place` is `leading`, `first` for the first section, or `inner`."""

    def part(value: int, can_omit: bool) -> Part:
        forms = ["number"] * 3 + ["variable"] + ["omitted"] * 3 * can_omit
        return Part(value, dice.choice(forms))

    first = dice.choice([0, 0, 1, 1, 2, 3])
    if place == "leading" or (place == "inner" and dice.random() < 0.2):
        return Dimension(extent, part(first, False))
    step = dice.choice([1, 1, 2, 2, 3])
    most = -((first - extent) // step)
    count = min(most, dice.choice([0, 1, 1, *[2, 3, most] * 5]))
    length = part(count, place == "inner" and count == most)
    return Dimension(
        extent, part(first, first == 0), length, part(step, step == 1), True
    )


def choose_section(dice: random.Random) -> Section:
    storage = dice.choice(STORAGES)
    rank = dice.choice([1, 2, 2, 2, 3, 3][storage == "rows" :])
    extents = [dice.choice([4, 5, 6, 8, 9]) for _ in range(rank)]
    leading = dice.choice([0, 0, 0, 0, *range(rank)])
    leading = max(leading, storage == "rows")
    named = rank - (rank - leading > 1 and dice.random() < 0.1)
    places = ["leading"] * leading + ["first"] + ["inner"] * (named - leading - 1)
    dimensions = [choose_dimension(dice, *each) for each in zip(extents, places)]
    element, direction = dice.choice(list(TYPES)), dice.choice(["to", "from"])
    return Section(storage, element, direction, dimensions, extents)


def can_build(section: Section, clang: int) -> bool:
    """For a member in several dimensions, older compilers read uninitialised memory."""
    is_member = section.storage.startswith("member")
    return clang >= 22 or not is_member or len(section.described) == 1


def sections_for(clang: int) -> list[Section]:
    dice = random.Random(1)
    sections = [choose_section(dice) for _ in range(SECTION_COUNT)]
    return [each for each in sections if can_build(each, clang)]


def declare(section: Section) -> tuple[str, str, str]:
    """The declarations, the arguments of beforeMapping, and what is mapped."""
    element, rows = section.element, section.extents[0]
    inner = "".join(f"[{extent}]" for extent in section.extents[1:])
    size = rows * section.pitch(0)
    if section.storage == "array":
        return f"static {element} a[{rows}]{inner};", "a, sizeof a, a", "a"
    if section.storage == "vla":
        shape = "".join(f"[v{extent}]" for extent in section.extents)
        return f"{element} a{shape};", "a, sizeof a, a", "a"
    if section.storage == "member":
        members = f"char before[24]; {element} a[{rows}]{inner}; char after[8];"
        return f"struct {{ {members} }} s;", "&s, sizeof s, s.a", "s"
    block = f"char *block = malloc({size}); "
    if section.storage == "pointer":
        block += f"{element} (*a){inner} = (void *)block;"
    elif section.storage == "member pointer":
        block += f"struct {{ int n; {element} (*a){inner}; }} s = {{0, (void *)block}};"
    else:
        block += f"{element} (*a[{rows}]){inner.partition(']')[2]}; "
        block += f"for (int i = 0; i < {rows}; i++) "
        block += f"a[i] = (void *)(block + i * {section.pitch(0)});"
        return block, f"block, {size}, block", f"a[i][0:{section.extents[1]}]"
    return block, f"block, {size}, block", f"{section.variable}[0:{rows}]"


def function_for(number: int, section: Section) -> str:
    declarations, memory, mapped = declare(section)
    repeats = section.extents[0] if section.storage == "rows" else 1
    return f"""
static void update{number}(void) {{
  {declarations}
  beforeMapping({memory});
  for (int i = 0; i < {repeats}; i++) {{
#pragma omp target enter data map(to : {mapped})
  }}
  beforeUpdate();
#pragma omp target update {section.direction}({section.text})
  beforeUnmapping();
  for (int i = 0; i < {repeats}; i++) {{
#pragma omp target exit data map(from : {mapped})
  }}
  judge();
}}"""


def row_for(number: int, section: Section) -> str:
    rank = len(section.dimensions)
    bounds = ", ".join(
        f"{{{d.first.value}, {d.count.value}, {d.step.value}, {section.pitch(i)}}}"
        for i, d in enumerate(section.dimensions)
    )
    kind = f"{int(section.direction == 'from')}, {section.size_from(rank)}, {rank}"
    return f"  {{update{number}, {kind}, {{{bounds}}}}},"


def generate(sections: list[Section]) -> None:
    print('#include "strided_sweep.h"\nstruct Triple { int x, y, z; };')
    print("int", ", ".join(f"v{value} = {value}" for value in range(10)) + ";")
    print(*(function_for(*each) for each in enumerate(sections)), sep="\n")
    print("static const struct Section sections[] = {")
    print(*(row_for(*each) for each in enumerate(sections)), "};", sep="\n")
    print(f"int main(void) {{ runSections(sections, {len(sections)}); }}")


def is_passed_as_strided(section: Section, clang: int) -> bool:
    """Otherwise clang passes one contiguous range, with whole rows."""

    def is_surely_partial(d: Dimension) -> bool:
        if d.is_section and (d.first.is_variable or d.first.value):
            return not d.first.is_variable
        has_length = not d.is_section or d.count.form == "number"
        return section.storage != "vla" and has_length and d.count.value != d.extent

    def is_noticed(step: Part) -> bool:
        return clang >= 23 if step.is_variable else clang >= 22 and step.value > 1

    return any(map(is_surely_partial, section.described[1:])) or any(
        is_noticed(d.step) for d in section.described
    )


def has_lost_lower_bound(d: Dimension, clang: int) -> bool:
    return clang < 23 and d.first.value != 0


def may_be_wrong(section: Section, clang: int, named: bool) -> bool:
    """The forms that docs/limits.md lists."""
    described = section.described
    if not is_passed_as_strided(section, clang):
        return len(described) > 1 or (not named and described[0].step.value > 1)
    stepped = [d for d in described if d.step.value > 1]
    return not named and (
        any(d.first.value for d in section.leading)
        or any(d.count.form == "omitted" for d in stepped)
        or any(
            has_lost_lower_bound(d, clang) and d.count.value == 1
            for d in stepped
            if d is not described[-1]
        )
    )


def may_be_refused(section: Section, clang: int, named: bool) -> bool:
    described, outer = section.described, section.described[:-1]
    if not is_passed_as_strided(section, clang):
        return named and any(d.step.is_variable or d.step.value > 1 for d in described)
    if section.storage == "vla" and len(section.dimensions) < len(section.extents):
        return True
    if section.storage == "rows" and len(described) > 1:
        return True
    omits_length = any(d.is_section and d.count.form == "omitted" for d in described)
    if not named:
        # These can hide how many records the descriptor has.
        hides_rank = any(d.count.value == 1 for d in described[1:]) or (
            omits_length and section.storage == "vla"
        )
        return clang < 23 and (hides_rank or any(d.first.value for d in outer))
    lost = section.leading[section.storage == "rows" :]
    return any(d.first.is_variable or d.first.value for d in lost) or any(
        d.step.is_variable and (omits_length or has_lost_lower_bound(d, clang))
        for d in outer
    )


def judge(sections: list[Section], clang: int, named: bool) -> int:
    outcomes = sys.stdin.read().split()
    faults = [
        f"{outcome}: {section}"
        for section, outcome in zip(sections, outcomes, strict=True)
        if outcome != "right"
        and not (outcome == "refused" and may_be_refused(section, clang, named))
        and not (outcome == "wrong" and may_be_wrong(section, clang, named))
    ]
    counts = Counter(outcomes)
    totals = ", ".join(
        f"{counts[each]} {each}" for each in ["right", "refused", "wrong"]
    )
    print(*faults, f"clang {clang}, {len(sections)} sections: {totals}", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    version = int(Path(sys.argv[2]).read_text().split()[-1])
    if sys.argv[1] == "generate":
        generate(sections_for(version))
    else:
        sys.exit(judge(sections_for(version), version, sys.argv[3] == "named"))
