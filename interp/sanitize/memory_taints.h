#pragma once

#include <functional>
#include <unordered_map>

#include "interp/sanitize/padding.h"
#include "interp/sanitize/shadows.h"
#include "interp/sanitize/taint.h"

namespace ptxrun::sanitize {

/// The taints of memory in every state space, for one launch. Memory is defined until it is said not to be.
class MemoryTaints {
  class Shadow;

 public:
  /// Memory as one thread reaches it.
  struct Spot {
    Shadow* shadow;
    uint64_t address;
    machine::Block* block;
    uint32_t thread;
    const std::byte* host;

    Spot operator+(size_t offset) const { return {shadow, address + offset, block, thread, host + offset}; }
  };

  Spot find_local(machine::Block& block, uint32_t thread, uint32_t address) {
    return {&stack_reaching(block, thread, address), address, &block, thread, block.local.at(thread, address)};
  }
  /// Of the stack's shadow, which may reach further than the stack does yet.
  Shadow& stack_reaching(machine::Block& block, uint32_t thread, uint32_t address) {
    Shadow& stack = stacks_of(block)[thread];
    if (address < stack.base) stack.grow_down_to(address);
    return stack;
  }
  Spot find(machine::Block& block, uint32_t thread, const std::byte* at) {
    if (const auto address = block.local.address_of(thread, at)) return find_local(block, thread, *address);
    auto* const entry = shadows_.find(block, at);
    return {&entry->shadow, entry->area.address_of(at), &block, thread, at};
  }

  /// False if no access in this state space can meet a taint.
  bool may_be_tainted(machine::Block& block, isa::Space space);
  static bool is_defined(const Spot& spot, size_t size) { return spot.shadow->is_defined(spot.address, size); }

  /// Up to 16 bytes.
  Taint read(const Spot& spot, size_t size, const machine::Site& site);
  void write(const Spot& spot, size_t size, const Taint& taint, const machine::Site& site);
  void copy(const Spot& from, const Spot& to, size_t size, const machine::Site& site);
  static void define(const Spot& spot, size_t size) { spot.shadow->define(spot.address, size); }
  /// As if nothing had ever written it.
  void forget(const Spot& spot, size_t size) { forget(*spot.shadow, spot.address, size); }
  void forget(Shadow& shadow, uint64_t address, size_t size);
  /// For a block from malloc, which starts at `host`.
  void free(const std::byte* host) { shadows_.forget(host); }

  /// Visits each word of a buffer or a global variable in which a thread has left a taint.
  using OutputVisit = std::function<void(const Actor& writer, uint64_t address, Hole around, const Origin& origin)>;
  void for_each_tainted_output(const OutputVisit& visit) const;

 private:
  static constexpr uint64_t kWord = 4;

  /// Where the taint that was last stored in a word came from.
  struct Note {
    Origin origin;
    Actor writer;
    uint32_t bytes = 0;  ///< Those that it speaks for, as a mask. Other tainted bytes have never been written.
  };

  class Shadow {
   public:
    /// An empty stack.
    Shadow() : space(isa::Space::kLocal), base(machine::LocalMemory::kTop) {}
    explicit Shadow(const observe::Area& area) : space(area.space), base(area.region.base), size_(area.region.size) {}

    bool has_taints() const { return tainted_bytes_ != 0; }
    uint8_t bits_at(uint64_t address) const { return has_taints() ? load_as<uint8_t>(&bits_[address - base]) : 0; }
    bool is_defined(uint64_t address, size_t size) const { return !has_taints() || count_tainted(address, size) == 0; }
    void define(uint64_t address, size_t size) {
      if (!is_defined(address, size)) fill(address, size, 0);
    }
    void fill(uint64_t address, size_t size, uint8_t bits) {
      if (bits_.empty()) bits_.resize(size_);
      tainted_bytes_ += (bits != 0 ? size : 0) - count_tainted(address, size);
      in_words(address, size, [&](size_t at, auto word) { std::memset(&bits_[at], bits, sizeof word); });
    }
    void grow_down_to(uint64_t address);
    /// As far as any padding could reach.
    Hole hole_around(uint64_t address) const;

    isa::Space space;
    uint64_t base;
    std::map<uint64_t, Note> notes;  ///< By the word's address.
    bool is_listed = false;

   private:
    /// Calls `visit(index, word)` with as wide words as fit, so that the usual few bytes need no call or loop.
    template <class Visit>
    void in_words(uint64_t address, size_t size, const Visit& visit) const {
      size_t at = address - base;
      for (; size >= kWord; size -= kWord, at += kWord) visit(at, load_as<uint32_t>(&bits_[at]));
      for (; size > 0; --size, ++at) visit(at, load_as<uint8_t>(&bits_[at]));
    }
    size_t count_tainted(uint64_t address, size_t size) const {
      size_t count = 0;
      in_words(address, size, [&](size_t /*at*/, uint32_t word) {
        const uint32_t nonzero = (((word & 0x7F7F'7F7F) + 0x7F7F'7F7F) | word) & 0x8080'8080;
        count += (nonzero >> 7) * 0x0101'0101 >> 24;
      });
      return count;
    }

    uint64_t size_ = 0;
    Bytes bits_;  ///< Empty until the first taint.
    size_t tainted_bytes_ = 0;
  };

  std::vector<Shadow>& stacks_of(const machine::Block& block) {
    if (&block != stacks_owner_) switch_to(block);
    return *current_stacks_;
  }
  void switch_to(const machine::Block& block);
  Origin origin_of(const Spot& spot, const machine::Site& site);

  Shadows<Shadow> shadows_;
  std::unordered_map<const machine::Block*, std::vector<Shadow>> stacks_;
  const machine::Block* stacks_owner_ = nullptr;
  std::vector<Shadow>* current_stacks_ = nullptr;
  std::vector<const Shadow*> outputs_;  ///< Those in which a taint has been stored.
  bool has_tainted_global_ = false;
  /// A place in a block's or a thread's memory has to be named while it is still there.
  std::map<std::pair<const machine::Site*, uint64_t>, std::string> names_;
};

}  // namespace ptxrun::sanitize
