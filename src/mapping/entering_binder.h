// The first two steps of entering: finding or creating entries, and counting them.
#pragma once

#include "mapping/workspace.h"

namespace ferry {

struct EnteringBinding : Binding {
  using Binding::Binding;

  enum class Tenure : uint8_t {
    Shared,     ///< It was there before.
    Filling,    ///< New, and still the operation's alone.
    HandedOver, ///< New, and Ready by now.
    Withheld,   ///< New, and never to be Ready: it is copied back already, or half filled.
  };
  bool isNew() const { return tenure != Tenure::Shared; }

  Tenure tenure = Tenure::Shared;
  bool attaches = false;
  /// An item that cannot be borrowed names the entry, so the next such region needs it counted.
  bool resistsLoans = false;
  uint16_t alignment = 0;     ///< For a new entry.
  const char *name = nullptr; ///< For a new entry.
};

/// What binding has settled, beside the fields of the items and attachments.
struct Entered {
  /// What an attached pointer is to hold. Its target has storage.
  uint64_t valueOf(const Attachment &attachment) const {
    uint64_t value = 0;
    std::memcpy(&value, attachment.cell.begin.pointer(), sizeof value);
    if (attachment.targetBinding != kNoIndex)
      value += bindings[attachment.targetBinding].entry->shift();
    return value;
  }

  std::vector<EnteringBinding> bindings;
  bool hasNewEntries = false;
  /// A region has counted an entry that only regions keep present.
  bool mayBeLast = false;
  /// If false, the attachments were not looked at, as none can be due.
  bool attaches = false;
  /// Unified shared memory was required by then.
  bool isInPlace = false;
};

class EnteringBinder {
public:
  EnteringBinder(Workspace &work, Entered &entered) : work_(work), entered_(entered) {}

  /// Takes loans for the items that allow it. Returns whether that leaves the table nothing to do.
  bool borrowAll();
  /// All or nothing. If `isBorrowing`, it goes on from borrowAll().
  [[gnu::flatten, gnu::noinline]] Error bindAndCount(bool isBorrowing);

private:
  bool isBorrowable(const Item &item) const;
  bool isLookedUpAlone(const Item &item) const;
  bool proposeLoan(Item &item);
  [[gnu::noinline]] bool proposeWithDescriptors();
  bool takeLoans();
  [[gnu::noinline]] bool areDescriptorsCurrent() const;
  [[gnu::cold, gnu::noinline]] void withdrawLoans();
  bool isWithinPatience(Outcome outcome) const;
  Outcome bindAll(LockedIndex &index);
  Outcome bindSection(LockedIndex &index, Item &item);
  Outcome bindPointer(LockedIndex &index, Item &item);
  [[gnu::noinline]] Outcome bindExisting(LockedIndex &index, Item &item, Entry &entry);
  uint32_t create(LockedIndex &index, EntryKind kind, HostRange range, const Item &item);
  Outcome bindAttachments(LockedIndex &index);
  [[gnu::noinline]] Outcome bindAttachment(LockedIndex &index, Attachment &attachment);
  Outcome checkClaims(LockedIndex &index);
  void count();
  [[gnu::cold, gnu::noinline]] void unbind(LockedIndex &index);
  [[gnu::cold, gnu::noinline]] void orderLargestFirst();
  [[gnu::cold, gnu::noinline]] Found findInPlaceHolder(LockedIndex &index, const Item &item);

  Workspace &work_;
  Entered &entered_;
  const bool attachesAlways_ = settings().attachAlways;
  bool isBorrowing_ = false;
  /// flang sends each descriptor again with `always`, and attaches its pointer anew. Where the host
  /// can read the device's copy and finds that neither would change it, such items are borrowed
  /// too.
  bool comparesDescriptors_ = false;
  bool recordsInPlace_ = false;
  Obstacle obstacle_;
  /// The order in which sections are bound; empty for the order of the list.
  llvm::SmallVector<uint32_t, 0> order_;
  /// Under unified shared memory with `close` items: the pointer attached to each target.
  llvm::DenseMap<const void *, HostAddress> cellByTarget_;
};

} // namespace ferry
