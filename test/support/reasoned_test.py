"""lit's shell tests, with one more rule: a test that can be skipped must say why."""

import re
from pathlib import Path
from typing import Any

import lit.formats
import lit.Test

CHOSEN_COMPILER = re.compile(r"%(cc|compile(-and-run|-library)?)(?![-\w])")


def llvm_failures() -> dict[str, str]:
    """Why LLVM's runtime fails a test on a GPU, by the test's path."""
    lines = Path(__file__).with_name("llvm_fails.txt").read_text().splitlines()
    pairs = (line.partition(": ") for line in lines if not line.startswith("#"))
    return {path: reason for path, _, reason in pairs}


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
        is_control = {"llvm", "gpu"} <= test.config.available_features
        if reason := is_control and llvm_failures().get(path):
            print(f"skipped {path}, which LLVM fails: {reason}")
            return lit.Test.Result(lit.Test.UNSUPPORTED)
        reasons = re.findall(r"\bREASON: *(.+)", text)
        if re.search(r"\b(REQUIRES|UNSUPPORTED|XFAIL):", text) and not reasons:
            message = "This test can be skipped, so it needs a `REASON:` line."
            return lit.Test.Result(lit.Test.FAIL, message)
        result = super().execute(test, lit_config)
        if result.code == lit.Test.UNSUPPORTED and reasons:
            print(f"skipped {path}: {' '.join(reasons)}")
        return result
