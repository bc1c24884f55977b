#include "platform/peek.h"

#include "platform/pages.h"

#include <sys/uio.h>
#include <unistd.h>

namespace ferry {

// The bytes may belong to no object, or to another thread's.
[[gnu::no_sanitize("address", "thread")]] bool peekWords(void *to, HostRange bytes,
                                                         HostAddress readable) {
  auto page = HostRange::ofSize(pageOf(readable), pageSize());
  if (readable && !bytes.wraps() && page.contains(bytes)) {
    using Word [[gnu::may_alias, gnu::aligned(1)]] = uint64_t;
    // Volatile, or this would become a call of memcpy, which the sanitizers replace.
    for (size_t at = 0; at < bytes.size() / sizeof(Word); ++at)
      static_cast<Word *>(to)[at] = static_cast<const volatile Word *>(bytes.begin.pointer())[at];
    return true;
  }
  return peekInto(to, bytes) == bytes.size();
}

size_t peekInto(void *to, HostRange bytes) {
  iovec local{to, bytes.size()};
  iovec remote{bytes.begin.pointer(), bytes.size()};
  return std::max<ssize_t>(process_vm_readv(getpid(), &local, 1, &remote, 1, 0), 0);
}

std::vector<std::byte> peekPrefix(HostRange bytes) {
  std::vector<std::byte> copy(bytes.size());
  copy.resize(peekInto(copy.data(), bytes));
  return copy;
}

bool tryWrite(HostAddress to, llvm::ArrayRef<std::byte> bytes) {
  iovec local{const_cast<std::byte *>(bytes.data()), bytes.size()};
  iovec remote{to.pointer(), bytes.size()};
  return process_vm_writev(getpid(), &local, 1, &remote, 1, 0) ==
         static_cast<ssize_t>(bytes.size());
}

} // namespace ferry
