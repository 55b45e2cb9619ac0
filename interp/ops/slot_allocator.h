#pragma once

#include <map>
#include <vector>

#include "interp/ir/program.h"
#include "interp/machine/registers.h"

namespace ptxrun::ops {

/// The size of the cells that hold a type; 0 for a predicate.
inline uint8_t cell_size_of(ir::Type type) {
  return type == ir::Type::kPred ? 0 : static_cast<uint8_t>(std::max(4U, isa::bytes_of(type)));
}

/// Hands out the slots of one bank, and takes them back.
class SlotAllocator {
 public:
  explicit SlotAllocator(machine::Bank bank) : bank_(bank) {}

  machine::Slot take(uint8_t cell_size) {
    constexpr uint32_t kChunk = 128;  // Keeps every array of cells aligned.
    const uint32_t size = machine::Slot::warp_bytes(cell_size);
    std::vector<uint32_t>& free = free_[cell_size];
    if (free.empty()) {
      for (const uint32_t end = bytes_ + std::max(size, kChunk); bytes_ < end; bytes_ += size) free.push_back(bytes_);
    }
    const uint32_t offset = free.back();
    free.pop_back();
    return {offset, static_cast<uint16_t>(bank_ == machine::Bank::kUniform ? 0 : size), cell_size, bank_};
  }
  void give_back(const machine::Slot& slot) { free_[slot.cell_size].push_back(slot.offset); }

  /// The bank's size for one warp.
  uint32_t bytes() const { return bytes_; }

 private:
  machine::Bank bank_;
  uint32_t bytes_ = 0;
  std::map<uint8_t, std::vector<uint32_t>> free_;
};

}  // namespace ptxrun::ops
