// A launch's file, as `ferry replay` reads it.
#include "fuzzers.h"
#include "observers/record/record.h"

namespace ferry::fuzz {

void records(llvm::StringRef input) {
  std::optional<record::Record> read = accepted(record::parseRecord(copyToPageEnd(input)));
  if (!read)
    return;
  for (const record::Memory &memory : read->memory)
    FUZZ_CHECK(memory.range.size() <= memory.after.size() * record::kPieceSize);
  const std::string saved = record::saveRecord(*read);
  read = accepted(record::parseRecord(saved));
  FUZZ_CHECK(read && record::saveRecord(*read) == saved);
}

} // namespace ferry::fuzz
