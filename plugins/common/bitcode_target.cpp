#include "plugins/common/bitcode_target.h"

#include "llvm/Bitcode/LLVMBitCodes.h"
#include "llvm/Bitstream/BitstreamReader.h"

namespace ferry {
namespace {

using BitRecord = llvm::SmallVector<uint64_t, 256>;

/// The value of the string attribute `key` in a group, which holds both as zero-ended characters.
std::string stringAttribute(llvm::StringRef group, llvm::StringRef key) {
  constexpr char kKeyAndValue = 4;
  std::string prefix = kKeyAndValue + key.str() + '\0';
  size_t at = group.find(prefix);
  if (at == llvm::StringRef::npos)
    return {};
  return group.substr(at + prefix.size()).split('\0').first.str();
}

Error readAttributeGroups(llvm::BitstreamCursor &cursor, BitcodeTarget &target) {
  FERRY_TRY(cursor.EnterSubBlock(llvm::bitc::PARAMATTR_GROUP_BLOCK_ID));
  for (BitRecord record;; record.clear()) {
    FERRY_TRY_ASSIGN(llvm::BitstreamEntry entry, cursor.advanceSkippingSubblocks());
    if (entry.Kind != llvm::BitstreamEntry::Record)
      return Error::success();
    FERRY_TRY(cursor.readRecord(entry.ID, record).takeError());
    if (target.processor.empty()) {
      std::string group(record.begin(), record.end());
      target.processor = stringAttribute(group, "target-cpu");
      target.features = stringAttribute(group, "target-features");
    }
  }
}

/// The block starts with the writer's name, such as "LLVM19.1.7".
Error readIdentification(llvm::BitstreamCursor &cursor, BitcodeTarget &target) {
  FERRY_TRY(cursor.EnterSubBlock(llvm::bitc::IDENTIFICATION_BLOCK_ID));
  for (BitRecord record;; record.clear()) {
    FERRY_TRY_ASSIGN(llvm::BitstreamEntry entry, cursor.advanceSkippingSubblocks());
    if (entry.Kind != llvm::BitstreamEntry::Record)
      return Error::success();
    FERRY_TRY(cursor.readRecord(entry.ID, record).takeError());
    std::string text(record.begin(), record.end());
    if (llvm::StringRef writer = text; writer.consume_front("LLVM"))
      writer.consumeInteger(10, target.llvmVersion);
  }
}

/// Attributes come before the triple, so the search ends long before the code.
Expected<BitcodeTarget> readUpToTriple(llvm::BitstreamCursor &cursor) {
  BitcodeTarget target;
  for (BitRecord record; !cursor.AtEndOfStream(); record.clear()) {
    FERRY_TRY_ASSIGN(llvm::BitstreamEntry entry, cursor.advance());
    if (entry.Kind == llvm::BitstreamEntry::Record) {
      FERRY_TRY_ASSIGN(unsigned code, cursor.readRecord(entry.ID, record));
      if (code == llvm::bitc::MODULE_CODE_TRIPLE) {
        target.triple.assign(record.begin(), record.end());
        return target;
      }
    } else if (entry.Kind != llvm::BitstreamEntry::SubBlock) {
      break;
    } else if (entry.ID == llvm::bitc::MODULE_BLOCK_ID) {
      FERRY_TRY(cursor.EnterSubBlock(entry.ID));
    } else if (entry.ID == llvm::bitc::IDENTIFICATION_BLOCK_ID) {
      FERRY_TRY(readIdentification(cursor, target));
    } else if (entry.ID == llvm::bitc::PARAMATTR_GROUP_BLOCK_ID) {
      FERRY_TRY(readAttributeGroups(cursor, target));
    } else {
      FERRY_TRY(cursor.SkipBlock());
    }
  }
  return makeError(ErrorCode::InvalidImage, "it names no target");
}

} // namespace

Expected<BitcodeTarget> readBitcodeTarget(llvm::StringRef bytes) {
  constexpr size_t kMagicSize = 4;
  llvm::BitstreamCursor cursor(bytes.substr(kMagicSize));
  Expected<BitcodeTarget> target = readUpToTriple(cursor);
  if (!target)
    return makeError(ErrorCode::InvalidImage, "the device image's bitcode cannot be used: {0}",
                     takeFailure(target.takeError()).message);
  return target;
}

} // namespace ferry
