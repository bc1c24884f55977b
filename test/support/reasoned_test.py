"""lit's shell tests, with one more rule: a test that can be skipped must say why."""

import re
from pathlib import Path
from typing import Any

import lit.formats
import lit.Test

CHOSEN_COMPILER = re.compile(r"%(cc|compile(-and-run|-library)?)(?![-\w])")


def reasons_in(name: str) -> dict[str, str]:
    """The reasons in a list of tests that are left out, by the test's path."""
    lines = Path(__file__).with_name(name).read_text().splitlines()
    pairs = (line.partition(": ") for line in lines if not line.startswith("#"))
    return {path: reason for path, _, reason in pairs}


def why_left_out(path: str, text: str, features: set[str]) -> str | None:
    if {"llvm", "gpu"} <= features and (why := reasons_in("llvm_fails.txt").get(path)):
        return f"LLVM fails it: {why}"
    if "other-system" in features and "%run-on-llvm" in text:
        return "it needs this machine's LLVM runtime"
    return reasons_in("not_emulated.txt").get(path) if "aarch64" in features else None


class ReasonedTest(lit.formats.ShTest):  # type: ignore[misc]
    def __init__(self, only_chosen_compiler: bool) -> None:
        """The flag leaves out the tests to which -Dcompiler makes no difference."""
        super().__init__()
        self.only_chosen_compiler = only_chosen_compiler

    def execute(self, test: Any, lit_config: Any) -> Any:
        text = Path(test.getSourcePath()).read_text()
        if self.only_chosen_compiler and not CHOSEN_COMPILER.search(text):
            return lit.Test.Result(lit.Test.EXCLUDED)
        path = "/".join(test.path_in_suite)
        if reason := why_left_out(path, text, test.config.available_features):
            print(f"skipped {path}: {reason}")
            return lit.Test.Result(lit.Test.UNSUPPORTED)
        reasons = re.findall(r"\bREASON: *(.+)", text)
        if re.search(r"\b(REQUIRES|UNSUPPORTED|XFAIL):", text) and not reasons:
            message = "This test can be skipped, so it needs a `REASON:` line."
            return lit.Test.Result(lit.Test.FAIL, message)
        result = super().execute(test, lit_config)
        if result.code == lit.Test.UNSUPPORTED and reasons:
            print(f"skipped {path}: {' '.join(reasons)}")
        return result
