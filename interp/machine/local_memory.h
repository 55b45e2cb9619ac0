#pragma once

#include <algorithm>
#include <optional>

#include "support/bytes.h"

namespace ptxrun::machine {

/// The stacks of a block's threads. Each grows down from the same .local address.
class LocalMemory {
 public:
  static constexpr uint32_t kTop = 0x100'0000;

  explicit LocalMemory(uint32_t threads) : threads_(threads) {}

  void clear() { std::ranges::fill(bytes_, std::byte{0}); }

  std::span<const std::byte> bytes() const { return bytes_; }
  /// The distance in bytes() from one thread's stack to the next.
  size_t stack_size() const { return stack_size_; }

  /// Makes room down to `address` for every thread.
  void grow_to(uint32_t address) {
    if (kTop - address <= stack_size_) return;
    const size_t new_size = std::max<size_t>(kTop - address, 2 * stack_size_);
    Bytes grown(new_size * threads_);
    for (size_t thread = 0; thread < threads_; ++thread) {
      std::copy_n(bytes_.data() + thread * stack_size_, stack_size_,
                  grown.data() + (thread + 1) * new_size - stack_size_);
    }
    bytes_ = std::move(grown);
    stack_size_ = new_size;
  }

  /// The stacks must have grown to `address`.
  std::byte* at(uint32_t thread, uint32_t address) {
    return bytes_.data() + (thread + 1) * stack_size_ - (kTop - address);
  }

  /// The inverse of at(); nothing if `host` is not in this thread's stack.
  std::optional<uint32_t> address_of(uint32_t thread, const std::byte* host) const {
    const auto below_top =
        reinterpret_cast<uintptr_t>(bytes_.data() + (thread + 1) * stack_size_) - reinterpret_cast<uintptr_t>(host);
    return below_top - 1 < stack_size_ ? std::optional(kTop - static_cast<uint32_t>(below_top)) : std::nullopt;
  }

 private:
  size_t threads_;
  size_t stack_size_ = 0;
  Bytes bytes_;
};

}  // namespace ptxrun::machine
