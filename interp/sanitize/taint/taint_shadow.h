#pragma once

#include "interp/sanitize/taint/store_layout.h"
#include "interp/sanitize/taint/taint.h"

namespace ptxrun::sanitize {

/// The undefined bits of one allocation, or of a block's shared memory, tensor memory or stacks, by offset. It is kept
/// in pages. In global memory, a page that is all defined takes no room, and those that are all undefined share theirs.
class TaintShadow {
 public:
  /// How undefined bits came to be in a word that something has written.
  struct Stored {
    Origin origin;
    Actor writer;
    /// Set where the bits may outlast the launch. Then it is what `origin` read, and it stands for a whole page's
    /// words that came the same way. The actors are valid only during that launch.
    std::shared_ptr<const History> history = {};
  };
  /// Bytes that have the same undefined bits.
  struct Run {
    uint64_t offset;
    uint64_t size;
    uint8_t bits;
    const Stored* stored;  ///< Null if nothing has written them.
  };

  TaintShadow(isa::Space in_space, uint64_t size) : space(in_space), size_(size) {}

  uint64_t size() const { return size_; }
  bool has_taints() const { return tainted_bytes_ != 0; }
  uint8_t bits_at(uint64_t offset) const {
    const Page* const page = has_taints() ? pages_[offset / kPageBytes].get() : nullptr;
    return page != nullptr ? page->bits[offset % kPageBytes] : 0;
  }
  bool is_defined(uint64_t offset, uint64_t size) const {
    if (!has_taints()) return true;
    if (size != kWord || offset % kWord != 0) return is_range_defined(offset, size);
    const Page* const page = pages_[offset / kPageBytes].get();
    return page == nullptr || load_as<uint32_t>(std::as_bytes(std::span(page->bits)).data() + offset % kPageBytes) == 0;
  }
  /// For a byte with undefined bits. Null if nothing has written it.
  const Stored* stored_at(uint64_t offset) const { return pages_[offset / kPageBytes]->stored_at(offset % kPageBytes); }
  /// Visits the undefined bytes of a range in order. `visit` must not change this shadow.
  void for_each_run(uint64_t offset, uint64_t size, const std::function<void(const Run&)>& visit) const;

  void fill(const Run& run);
  void define(uint64_t offset, uint64_t size) {
    if (!is_defined(offset, size)) fill({offset, size, 0, nullptr});
  }
  /// Makes memory undefined, as if nothing had ever written it.
  void forget(uint64_t offset, uint64_t size) { fill({offset, size, 0xFF, nullptr}); }
  /// Copies a range of `from` to `offset`. `restore` tells what to keep for each of its runs, if anything.
  void copy(uint64_t offset, const TaintShadow& from, uint64_t from_offset, uint64_t size,
            const std::function<std::optional<Stored>(const Run&)>& restore);
  void clear() {
    pages_ = {};
    tainted_bytes_ = 0;
  }
  /// From now on, the host or another process may read and write the memory unseen.
  void expose() {
    clear();
    is_exposed = true;
  }

  isa::Space space;
  // The rest are for global memory under a driver.
  bool is_exposed = false;         ///< Its taints last only while a kernel runs.
  bool is_poisoned = false;        ///< It is exposed, and its unwritten words hold the pattern of poison.h.
  bool has_unread_result = false;  ///< Nothing has read it since a value computed from undefined bits was stored.
  History::Event allocation;
  StoreLayout layout;

 private:
  static constexpr uint64_t kPageBytes = 4096;
  static constexpr uint64_t kWord = 4;
  static constexpr uint16_t kStoreMask = 0xFFF;

  struct Page {
    /// A word's taint has one origin.
    struct Word {
      uint16_t stored_bytes : 4 = 0;  ///< A mask. Other tainted bytes have never been written.
      uint16_t store : 12 = 0;        ///< One more than an index in `stores`, or zero.
    };

    explicit Page(size_t size) : bits(size) {}
    const Stored* stored_at(size_t offset) const;
    void fill(size_t offset, size_t size, uint8_t value, const Stored* stored);
    size_t place_for(const Stored& stored, Word word);
    void drop_unused_stores();

    std::vector<uint8_t> bits;
    size_t tainted_bytes = 0;
    bool is_one_run = false;
    std::vector<Word> words;  ///< Empty until a taint is stored.
    std::vector<Stored> stores;
    size_t next_sweep = 16;  ///< The size of `stores` at which those that no word uses are dropped.
  };

  bool is_range_defined(uint64_t offset, uint64_t size) const;

  uint64_t size_;
  uint64_t tainted_bytes_ = 0;
  std::vector<std::shared_ptr<Page>> pages_;  ///< Empty until the first taint.
};

}  // namespace ptxrun::sanitize
