#include "interp/sanitize/taint/memory_taints.h"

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

void MemoryTaints::switch_to(const Block& block) {
  stacks_owner_ = &block;
  current_stacks_ = &stacks_[&block];
  current_stacks_->resize(block.config.threads.volume());
}

bool MemoryTaints::may_be_tainted(Block& block, Space space) {
  switch (space) {
    case Space::kConst: return false;
    case Space::kGlobal: return has_tainted_global_;
    case Space::kShared:
      return block.cluster.blocks.size() > 1 || shadows_.find(block, block.shared.data())->shadow.has_taints();
    default: return true;
  }
}

Origin MemoryTaints::origin_of(const Location& location, const Site& site) {
  const uint64_t address = location.address;
  const auto tainted = location.shadow->tainted_words.find(address / kWord * kWord);
  if (tainted != location.shadow->tainted_words.end() && (tainted->second.bytes >> address % kWord & 1) != 0)
    return tainted->second.origin;
  const Actor reader{&site, location.block->index, location.thread};
  if (location.shadow->space == Space::kGlobal) return {reader, Origin::GlobalAddress{address}};
  std::string& name = names_[{&site, address}];
  if (name.empty()) name = observe::describe(*location.block, location.thread, location.host);
  return {reader, &name};
}

Taint MemoryTaints::read(const Location& location, size_t size, const Site& site) {
  Taint taint;
  for (size_t i = 0; i < size; ++i) {
    const uint8_t bits = location.shadow->bits_at(location.address + i);
    if (bits != 0 && !taint) taint.origin = origin_of(location + i, site);
    taint.bits |= Uint128{bits} << (8 * i);
  }
  return taint;
}

void MemoryTaints::write(const Location& location, size_t size, const Taint& taint, const Site& site) {
  Shadow& shadow = *location.shadow;
  shadow.define(location.address, size);
  if ((taint.bits & every_bit_of(8 * static_cast<uint32_t>(size))) == 0) return;
  for (size_t i = 0; i < size; ++i) {
    const auto bits = static_cast<uint8_t>(taint.bits >> (8 * i));
    if (bits == 0) continue;
    const uint64_t address = location.address + i;
    shadow.fill(address, 1, bits);
    TaintedWord& tainted = shadow.tainted_words[address / kWord * kWord];
    tainted = {taint.origin, {&site, location.block->index, location.thread}, tainted.bytes | 1U << address % kWord};
  }
  if (shadow.space != Space::kGlobal || std::exchange(shadow.is_in_outputs, true)) return;
  has_tainted_global_ = true;
  if (location.block->config.memory.holding(location.host)->kind != machine::GlobalMemory::Kind::kHeap)
    outputs_.push_back(&shadow);
}

void MemoryTaints::copy(const Location& from, const Location& to, size_t size, const Site& site) {
  if (is_defined(from, size)) return define(to, size);
  for (size_t i = 0; i < size; i += kWord) {
    const size_t part = std::min<size_t>(kWord, size - i);
    write(to + i, part, read(from + i, part, site), site);
  }
}

void MemoryTaints::forget(Shadow& shadow, uint64_t address, size_t size) {
  shadow.fill(address, size, 0xFF);
  if (!shadow.tainted_words.empty())
    shadow.tainted_words.erase(shadow.tainted_words.lower_bound(address),
                               shadow.tainted_words.lower_bound(address + size));
  has_tainted_global_ |= shadow.space == Space::kGlobal;
}

void MemoryTaints::for_each_tainted_output(const OutputVisit& visit) const {
  for (const Shadow* shadow : outputs_) {
    for (const auto& [word, tainted] : shadow->tainted_words) {
      for (const uint32_t byte : SetBits(tainted.bytes)) {
        if (shadow->bits_at(word + byte) == 0) continue;
        visit(tainted.writer, word + byte, shadow->hole_around(word + byte), tainted.origin);
        break;
      }
    }
  }
}

}  // namespace ptxrun::sanitize
