#include "interp/sanitize/taint/memory_taints.h"

#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "interp/machine/address_names.h"
#include "interp/sanitize/taint/register_taints.h"

namespace ptxrun::sanitize {
namespace {

constexpr uint64_t kTaintWord = 4;

std::string name_of_read(const Origin& origin, const machine::GlobalMemory& memory) {
  if (const auto* const reg = std::get_if<const ir::Register*>(&origin.read))
    return *reg == &kCarryFlag ? "the carry flag" : fmt::format("register '{}'", (*reg)->name);
  if (const auto* const name = std::get_if<const std::string*>(&origin.read)) return **name;
  if (const auto* const absent = std::get_if<Origin::AbsentLane>(&origin.read))
    return fmt::format("lane {}", absent->lane);
  const uint64_t address = std::get<Origin::GlobalAddress>(origin.read).address;
  return memory.region_near(address).contains(address, 1) ? machine::describe_address(memory, address)
                                                          : "a block from malloc";
}

std::string why_undefined(const Origin& origin) {
  const auto* const absent = std::get_if<Origin::AbsentLane>(&origin.read);
  if (absent == nullptr) return "was read while uninitialized";
  return (absent->members >> absent->lane & 1) != 0
             ? "took no part in the shuffle"
             : fmt::format("is not in the shuffle's member mask {:#010x}", absent->members);
}

History::Event event_of(Report::Side side) {
  return [kept = std::make_shared<const Report::Side>(std::move(side))] { return *kept; };
}

/// Looks only as far as padding could reach.
Hole hole_around(const TaintShadow& shadow, uint64_t offset) {
  constexpr uint64_t kMost = 16;
  Hole hole{offset, offset};
  while (hole.begin > offset - std::min(offset, kMost) && shadow.bits_at(hole.begin - 1) == 0xFF) --hole.begin;
  while (hole.end < std::min(shadow.size(), offset + kMost) && shadow.bits_at(hole.end) == 0xFF) ++hole.end;
  return hole;
}

machine::Region region_of(const MemoryTaints::Location& location) {
  return {location.base, location.shadow->size(), const_cast<std::byte*>(location.host - location.offset)};
}

}  // namespace

MemoryTaints::Location MemoryTaints::look_up(Block& block, uint32_t thread, const std::byte* at) {
  const std::span<const std::byte> stacks = block.local.bytes();
  if (std::bit_cast<uintptr_t>(at) - std::bit_cast<uintptr_t>(stacks.data()) < stacks.size())
    return on_stacks(block, thread, at);
  auto entry = entries_.upper_bound(at);
  const bool has_earlier = entry != entries_.begin();
  if (has_earlier) --entry;
  if (!has_earlier || !entry->second.area.holds(at)) {
    const observe::Area area = *observe::area_of(block, at);
    Entry made{area, area.space == isa::Space::kGlobal ? globals_.shadow_of(config_.memory, *config_.memory.holding(at))
                                                       : std::make_shared<TaintShadow>(area.space, area.region.size)};
    entry = entries_.insert_or_assign(area.region.host, std::move(made)).first;
  }
  recent_[misses_++ % recent_.size()] = &entry->second;
  const observe::Area& area = entry->second.area;
  return {entry->second.shadow.get(), area.offset_of(at), &block, thread, at, area.region.base};
}

/// The shadow is laid out as the stacks are, so it moves when they grow.
void MemoryTaints::switch_to(const Block& block) {
  const size_t size = block.local.bytes().size();
  stacks_owner_ = &block;
  current_stacks_ = &stacks_.try_emplace(&block, isa::Space::kLocal, size).first->second;
  if (current_stacks_->size() == size) return;
  const size_t stack = block.local.stack_size();
  const size_t threads = size / stack;
  const size_t old_stack = current_stacks_->size() / threads;
  TaintShadow grown(isa::Space::kLocal, size);
  for (size_t thread = 0; thread < threads; ++thread) {
    grown.copy((thread + 1) * stack - old_stack, *current_stacks_, thread * old_stack, old_stack,
               [](const TaintShadow::Run& run) { return run.stored ? std::optional(*run.stored) : std::nullopt; });
  }
  *current_stacks_ = std::move(grown);
}

Origin MemoryTaints::origin_of(const Location& location, const Site& site) {
  const Actor reader{&site, location.block->index, location.thread};
  if (const TaintShadow::Stored* const stored = location.shadow->stored_at(location.offset)) {
    if (stored->history == nullptr) return stored->origin;
    histories_.insert(stored->history);
    return {reader, stored->history.get(), stored->origin.is_only_copied, stored->origin.is_guessed};
  }
  const isa::Space space = location.shadow->space;
  if (space == isa::Space::kGlobal)
    return {reader, Origin::GlobalAddress{location.address()}, true, location.shadow->is_poisoned && is_guessing_};
  const uint64_t address = space == isa::Space::kLocal
                               ? location.block->local.address_of(location.thread, location.host).value_or(0)
                               : location.address();
  std::string& name = names_[{&site, address}];
  if (name.empty()) name = observe::describe(*location.block, location.thread, location.host);
  return {reader, &name};
}

Taint MemoryTaints::read(const Location& location, size_t size, const Site& site) {
  Taint taint;
  for (size_t i = 0; i < size; ++i) {
    const uint8_t bits = location.shadow->bits_at(location.offset + i);
    if (bits == 0) continue;
    if (!taint) taint.origin = origin_of(location + i, site);
    taint.bits |= Uint128{bits} << (8 * i);
  }
  return taint.if_certain();
}

void MemoryTaints::write(const Location& location, size_t size, const Taint& taint, const Site& site) {
  TaintShadow& shadow = *location.shadow;
  if ((taint.bits & every_bit_of(8 * static_cast<uint32_t>(size))) == 0) return define(location, size);
  const bool is_global = shadow.space == isa::Space::kGlobal;
  TaintShadow::Stored stored{taint.origin, {&site, location.block->index, location.thread}};
  if (is_global && is_carried_) {
    stored.history = history_of_store(taint.origin, stored.writer);
    stored.origin.read = stored.history.get();
    // What a shuffle got from an absent lane is no padding.
    stored.origin.is_only_copied &= stored.history->kind == Kind::kUninitialized;
  }
  const auto bits_at = [&](size_t byte) { return static_cast<uint8_t>(taint.bits >> (8 * byte)); };
  for (size_t first = 0, end = 0; first < size; first = end) {
    while (end < size && bits_at(end) == bits_at(first)) ++end;
    shadow.fill({location.offset + first, end - first, bits_at(first), &stored});
  }
  if (!is_global) return;
  shadow.layout.has_other_stores = true;
  shadow.has_unread_result |= !stored.origin.is_only_copied;
  if (is_carried_ ? shadow.is_exposed
                  : config_.memory.holding(location.host)->kind != machine::GlobalMemory::Kind::kHeap)
    outputs_.try_emplace(location.base, &shadow);
}

void MemoryTaints::copy(const Location& from, const Location& to, size_t size, const Site& site) {
  if (is_defined(from, size)) return define(to, size);
  for (size_t i = 0; i < size; i += kTaintWord) {
    const size_t part = std::min<size_t>(kTaintWord, size - i);
    write(to + i, part, read(from + i, part, site), site);
  }
}

void MemoryTaints::mark_poison(const Location& location, size_t size, PoisonFinder& finder) {
  TaintShadow& shadow = *location.shadow;
  for (uint64_t word = location.offset - location.offset % kTaintWord; word < location.offset + size;
       word += kTaintWord) {
    const uint64_t bytes = std::min(kTaintWord, shadow.size() - word);
    const bool is_unwritten = finder.is_unwritten(word);
    if (!is_unwritten && shadow.is_defined(word, bytes)) continue;
    // What this launch has stored is known better.
    bool is_stored = false;
    for (uint64_t at = word; at < word + bytes; ++at)
      is_stored |= shadow.bits_at(at) != 0 && shadow.stored_at(at) != nullptr;
    if (!is_stored) is_unwritten ? shadow.forget(word, bytes) : shadow.define(word, bytes);
  }
}

void MemoryTaints::find_poison(const Location& start, const WarpAccess& access) {
  constexpr ptrdiff_t kNearBytes = 256;
  PoisonFinder finder(region_of(start));
  uint32_t near_lanes = 0;
  const std::byte* previous = nullptr;
  for (const uint32_t lane : SetBits(access.lanes)) {
    if (std::exchange(previous, access.at[lane]) == access.at[lane]) continue;
    const Location location = start.moved_to(start.thread, access.at[lane]);
    mark_poison(location, access.size, finder);
    near_lanes += std::abs(access.at[lane] - start.host) < kNearBytes ? 1 : 0;
  }
  // If these were bit fields, the finder would have seen some of them partly written.
  is_guessing_ = near_lanes < PoisonFinder::kWordsForCertainty;
}

void MemoryTaints::find_poison(const Location& location, size_t size) {
  PoisonFinder finder(region_of(location));
  mark_poison(location, size, finder);
  is_guessing_ = true;
}

void MemoryTaints::on_malloc(const Location& block, const Site& site) {
  forget(block, block.shadow->size());
  if (!is_carried_) return;
  // One thread stands for all that call malloc there.
  History::Event& event = mallocs_[&site];
  if (!event) event = event_of(Actor{&site, block.block->index, block.thread}.side(config_.threads, "malloc"));
  block.shadow->allocation = event;
}

void MemoryTaints::on_free(const machine::Region& block) {
  if (entries_.erase(block.host) != 0) recent_ = {};
  globals_.erase(block.base);
}

void MemoryTaints::let_go_of_global_memory() {
  if (!is_carried_) return;
  for (const auto& [host, entry] : entries_) {
    if (entry.shadow->is_exposed) entry.shadow->clear();
  }
  std::erase_if(entries_, [](const auto& entry) { return entry.second.area.space == isa::Space::kGlobal; });
  recent_ = {};
  outputs_.clear();
}

History MemoryTaints::history_of(const Origin& origin) {
  if (const auto* const earlier = std::get_if<const History*>(&origin.read)) {
    History history = **earlier;
    if (!history.first_read) history.first_read = event_of(origin.reader.side(config_.threads, "read"));
    return history;
  }
  const std::string name = name_of_read(origin, config_.memory);
  History history;
  if (std::holds_alternative<Origin::AbsentLane>(origin.read)) history.kind = Kind::kMemberMask;
  history.cause = std::make_shared<const std::string>(fmt::format("{}, which {}", name, why_undefined(origin)));
  history.first_read = event_of(origin.reader.side(config_.threads, "read of " + name));
  const auto* const global = std::get_if<Origin::GlobalAddress>(&origin.read);
  if (global != nullptr && config_.memory.region_near(global->address).contains(global->address, 1)) {
    if (const TaintShadow* const shadow = globals_.find(*config_.memory.at_or_before(global->address)))
      history.allocation = shadow->allocation;
  }
  return history;
}

const std::shared_ptr<const History>& MemoryTaints::history_of_store(const Origin& origin, const Actor& writer) {
  uintptr_t source = 0;
  if (const auto* const earlier = std::get_if<const History*>(&origin.read)) {
    source = std::bit_cast<uintptr_t>((*earlier)->cause.get());
  } else if (const auto* const global = std::get_if<Origin::GlobalAddress>(&origin.read)) {
    const machine::GlobalMemory::Allocation* const allocation = config_.memory.at_or_before(global->address);
    if (allocation != nullptr && allocation->kind != machine::GlobalMemory::Kind::kHeap)
      source = allocation->region.base;
  }
  std::shared_ptr<const History>& kept = stores_[{writer.site, origin.reader.site, source}];
  if (kept == nullptr) {
    History history = history_of(origin);
    history.last_move = event_of(writer.side(config_.threads, "store"));
    kept = std::make_shared<const History>(std::move(history));
  }
  return kept;
}

void MemoryTaints::for_each_tainted_output(const OutputVisit& visit) const {
  for (const auto& output : outputs_) {
    const uint64_t base = output.first;
    const TaintShadow& shadow = *output.second;
    uint64_t next_word = 0;
    shadow.for_each_run(0, shadow.size(), [&](const TaintShadow::Run& run) {
      if (run.stored == nullptr) return;
      for (uint64_t at = std::max(run.offset, next_word); at < run.offset + run.size; at = next_word) {
        const Hole hole = hole_around(shadow, at);
        visit(*run.stored, base + at, {base + hole.begin, base + hole.end});
        next_word = at - at % kTaintWord + kTaintWord;
      }
    });
  }
}

}  // namespace ptxrun::sanitize
