#include "interp/sanitize/memory_taints.h"

#include <algorithm>
#include <utility>

namespace ptxrun::sanitize {

using isa::Space;

void MemoryTaints::Shadow::grow_down_to(uint64_t address) {
  const uint64_t more = std::max(base - address, size_);
  bits_.insert(bits_.begin(), more, std::byte{0});
  base -= more;
  size_ += more;
}

Hole MemoryTaints::Shadow::hole_around(uint64_t address) const {
  constexpr uint64_t kMost = 16;
  Hole hole{address, address};
  while (hole.begin > std::max(base, address - kMost) && bits_at(hole.begin - 1) == 0xFF) --hole.begin;
  while (hole.end < std::min(base + size_, address + kMost) && bits_at(hole.end) == 0xFF) ++hole.end;
  return hole;
}

void MemoryTaints::switch_to(const machine::Block& block) {
  stacks_owner_ = &block;
  current_stacks_ = &stacks_[&block];
  current_stacks_->resize(block.config.threads.volume());
}

bool MemoryTaints::may_be_tainted(machine::Block& block, Space space) {
  switch (space) {
    case Space::kConst: return false;
    case Space::kGlobal: return has_tainted_global_;
    case Space::kShared:
      return block.cluster.blocks.size() > 1 || shadows_.find(block, block.shared.data())->shadow.has_taints();
    default: return true;
  }
}

Origin MemoryTaints::origin_of(const Spot& spot, const machine::Site& site) {
  const uint64_t address = spot.address;
  const auto note = spot.shadow->notes.find(address / kWord * kWord);
  if (note != spot.shadow->notes.end() && (note->second.bytes >> address % kWord & 1) != 0) return note->second.origin;
  const Actor reader{&site, spot.block->index, spot.thread};
  if (spot.shadow->space == Space::kGlobal) return {reader, Origin::GlobalAddress{address}};
  std::string& name = names_[{&site, address}];
  if (name.empty()) name = observe::describe(*spot.block, spot.thread, spot.host);
  return {reader, &name};
}

Taint MemoryTaints::read(const Spot& spot, size_t size, const machine::Site& site) {
  Taint taint;
  for (size_t i = 0; i < size; ++i) {
    const uint8_t bits = spot.shadow->bits_at(spot.address + i);
    if (bits != 0 && !taint) taint.origin = origin_of(spot + i, site);
    taint.bits |= Uint128{bits} << (8 * i);
  }
  return taint;
}

void MemoryTaints::write(const Spot& spot, size_t size, const Taint& taint, const machine::Site& site) {
  Shadow& shadow = *spot.shadow;
  shadow.define(spot.address, size);
  if ((taint.bits & every_bit_of(8 * static_cast<uint32_t>(size))) == 0) return;
  for (size_t i = 0; i < size; ++i) {
    const auto bits = static_cast<uint8_t>(taint.bits >> (8 * i));
    if (bits == 0) continue;
    const uint64_t address = spot.address + i;
    shadow.fill(address, 1, bits);
    Note& note = shadow.notes[address / kWord * kWord];
    note = {taint.origin, {&site, spot.block->index, spot.thread}, note.bytes | 1U << address % kWord};
  }
  if (shadow.space != Space::kGlobal || std::exchange(shadow.is_listed, true)) return;
  has_tainted_global_ = true;
  if (spot.block->config.memory.holding(spot.host)->kind != machine::GlobalMemory::Kind::kHeap)
    outputs_.push_back(&shadow);
}

void MemoryTaints::copy(const Spot& from, const Spot& to, size_t size, const machine::Site& site) {
  if (is_defined(from, size)) return define(to, size);
  for (size_t i = 0; i < size; i += kWord) {
    const size_t part = std::min<size_t>(kWord, size - i);
    write(to + i, part, read(from + i, part, site), site);
  }
}

void MemoryTaints::forget(Shadow& shadow, uint64_t address, size_t size) {
  shadow.fill(address, size, 0xFF);
  if (!shadow.notes.empty())
    shadow.notes.erase(shadow.notes.lower_bound(address), shadow.notes.lower_bound(address + size));
  has_tainted_global_ |= shadow.space == Space::kGlobal;
}

void MemoryTaints::for_each_tainted_output(const OutputVisit& visit) const {
  for (const Shadow* shadow : outputs_) {
    for (const auto& [word, note] : shadow->notes) {
      for (const uint32_t byte : machine::SetBits(note.bytes)) {
        if (shadow->bits_at(word + byte) == 0) continue;
        visit(note.writer, word + byte, shadow->hole_around(word + byte), note.origin);
        break;
      }
    }
  }
}

}  // namespace ptxrun::sanitize
