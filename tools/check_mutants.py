"""Measures how many broken programs `ferry check` reports: see docs/debugging.md."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import toolchain
from checks import BUILD, JOBS

SOURCE = Path("test/check/Inputs/correct_programs.c")
FOLDER = (BUILD / "check-mutants").resolve()
LEAST_RATE = 0.95
PROGRAM = re.compile(r"^double (\w+)\(void\) \{\n(.*?)^\}", re.S | re.M)
CLAUSE = re.compile(r" (map|to|from|depend)\([^()]*\)")
WEAKER = {"tofrom": ["to", "from"], "to": ["alloc"], "from": ["alloc"]}


@dataclass
class Mutant:
    program: str
    change: str
    body: str
    # A run may give the right result by luck.
    is_race: bool = False


def changes_of(line: str) -> Iterator[tuple[str, bool]]:
    """Each broken form of a line, and whether it has lost an order."""
    if line.endswith("taskwait"):
        yield "", True
    for clause in CLAUSE.finditer(line):
        text, before, after = clause[0], line[: clause.start()], line[clause.end() :]
        if text.endswith(": 0])"):
            continue
        needs_item = re.search(r" (data|update) ", line) and not re.search(
            r" (map|to|from)\(", before + after
        )
        yield "" if needs_item else before + after, clause[1] == "depend"
        if clause[1] == "depend":
            continue
        forms = [
            re.sub(r"(\[[^:]*): (.*)\]", rf"\1: (\2){cut}]", text)
            for cut in [" - 1", " / 2"]
        ]
        if kind := re.match(r" map\((\w+)", text):
            for weaker in WEAKER.get(kind[1], []):
                weaker = "release" if "exit data" in line else weaker
                forms.append(text.replace(kind[1], weaker, 1))
        yield from ((before + form + after, False) for form in forms if form != text)


def mutants_of(name: str, body: str) -> Iterator[Mutant]:
    """The first is the program itself."""
    yield Mutant(name, "", body)
    lines = body.split("\n")
    for at, line in enumerate(lines):
        for changed, is_race in changes_of(line) if line.startswith("#") else []:
            text = "\n".join([*lines[:at], changed, *lines[at + 1 :]])
            yield Mutant(name, changed or f"without {line}", text, is_race)


def build(prelude: str, mutants: list[Mutant], target: str) -> Path:
    """One program holds them all, and its argument chooses."""
    path = FOLDER / f"{mutants[0].program}-{target}"
    text = prelude + "".join(
        f"double run{at}(void) {{\n{each.body}}}\n" for at, each in enumerate(mutants)
    )
    text += "int main(int count, char **words) {\n  double (*const all[])(void) = {"
    text += ", ".join(f"run{at}" for at in range(len(mutants)))
    text += '};\n  printf("%.17g\\n", all[atoi(words[count - 1])]());\n}\n'
    path.with_suffix(".c").write_text(text)
    compiler = "22" if target == "host" else toolchain.GPU_CLANGS[0]
    line = [toolchain.__file__, f"--cache={BUILD / 'program-cache'}"]
    line += [f"--compiler={compiler}", f"--target={target}", "-O2", "-w"]
    line += ["-gline-tables-only", f"{path}.c", "-o", str(path)]
    subprocess.run(line, check=True)
    return path


def run(
    program: Path, index: int, is_checked: bool
) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {
        "LD_LIBRARY_PATH": f"{BUILD}/lib:{BUILD}/test/drivers",
        "OMP_TARGET_OFFLOAD": "mandatory",
        "FERRY_CHECK": "on" if is_checked else "off",
    }
    line = [str(program), str(index)]
    return subprocess.run(line, env=environment, capture_output=True, text=True)


def is_reported(program: Path, index: int) -> bool:
    return bool(re.search("check (error|warning)", run(program, index, True).stderr))


def judge(prelude: str, mutants: list[Mutant]) -> list[tuple[Mutant, bool, bool]]:
    """The wrong mutants, and whether each is reported on a CPU device and on a GPU."""
    cpu, gpu = (build(prelude, mutants, target) for target in ["host", "cuda"])
    right = run(gpu, 0, False).stdout
    if not right or is_reported(cpu, 0) or is_reported(gpu, 0):
        sys.exit(f"{mutants[0].program} fails, or gets a finding, as it is")
    return [
        (each, is_reported(cpu, at), is_reported(gpu, at))
        for at, each in enumerate(mutants)
        if each.is_race or run(gpu, at, False).stdout != right
    ]


def measure() -> bool:
    FOLDER.mkdir(exist_ok=True)
    text = SOURCE.read_text()
    prelude = text[: text.index("// clang-format off")]
    programs = [list(mutants_of(*found)) for found in PROGRAM.findall(text)]
    with ThreadPoolExecutor(JOBS) as pool:
        judged = pool.map(lambda mutants: judge(prelude, mutants), programs)
    wrong = [verdict for verdicts in judged for verdict in verdicts]
    for mutant, on_cpu, _ in wrong:
        if not on_cpu:
            print(f"missed in {mutant.program}: {mutant.change}")
    found = sum(on_cpu for _, on_cpu, _ in wrong)
    print(
        f"{sum(map(len, programs)) - len(programs)} mutants, {len(wrong)} wrong, "
        f"{found} reported on a CPU device, {sum(each[2] for each in wrong)} on a GPU"
    )
    return found >= LEAST_RATE * len(wrong)


if __name__ == "__main__":
    sys.exit(not measure())
