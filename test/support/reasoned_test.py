"""lit's shell tests, with one more rule: a test that can be skipped must say why."""

import re
from pathlib import Path
from typing import Any

import lit.formats
import lit.Test


class ReasonedTest(lit.formats.ShTest):  # type: ignore[misc]
    def execute(self, test: Any, lit_config: Any) -> Any:
        text = Path(test.getSourcePath()).read_text()
        reasons = re.findall(r"\bREASON: *(.+)", text)
        if re.search(r"\b(REQUIRES|UNSUPPORTED|XFAIL):", text) and not reasons:
            message = "This test can be skipped, so it needs a `REASON:` line."
            return lit.Test.Result(lit.Test.FAIL, message)
        result = super().execute(test, lit_config)
        if result.code == lit.Test.UNSUPPORTED and reasons:
            print(f"skipped {'/'.join(test.path_in_suite)}: {' '.join(reasons)}")
        return result
