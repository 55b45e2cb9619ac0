// Taints on their way into and out of memory.
#include <cstdlib>
#include <utility>

#include "interp/machine/image.h"
#include "interp/sanitize/taint/tracker.h"

namespace ptxrun::sanitize {
namespace {

struct AtomicTaint {
  Uint128 undefined;
  Uint128 changed;  ///< The bits whose state it may change.
};

/// The lanes before this one have yet to change the value in memory, so only the operand's bits can settle anything.
AtomicTaint taint_after(const isa::Mnemonic& mnemonic, Uint128 old, Bits operand) {
  if (mnemonic.has(Modifier::kAnd)) return {undefined_in_and({kEveryBit, old}, operand), ~operand.least()};
  if (mnemonic.has(Modifier::kOr)) return {undefined_in_or({0, old}, operand), operand.most()};
  if (mnemonic.has(Modifier::kXor)) return {old | operand.undefined, operand.most()};
  if (!mnemonic.has(Modifier::kAdd) || !isa::is_integer(mnemonic.type()))
    return {(old | operand.undefined) != 0 ? kEveryBit : 0, kEveryBit};
  // A sum is undefined from the lowest undefined bit that is added to. A counter's carry into its neighbour is not.
  const auto from_lowest = [](Uint128 bits) { return bits | -bits; };
  const Uint128 undefined = from_lowest((old & from_lowest(operand.most())) | operand.undefined);
  return {undefined | old, (undefined & operand.most()) != 0 ? undefined : 0};
}

}  // namespace

void TaintTracker::discard(const Site& site, const Step& step) {
  constexpr uint64_t kDiscardedBytes = 128;
  const ir::Value& line = site.instruction->operands.front().values.front();
  const Grid& grid = step.block.grid;
  const uint64_t base = line.variable != nullptr ? grid.config.kernel.image->address_of(*line.variable) : 0;
  step.threads.for_each([&](uint32_t thread) {
    const uint64_t address = base + static_cast<uint64_t>(value_of(line, step.block, thread));
    const machine::Region region = grid.config.memory.region_near(address);
    if (region.contains(address, kDiscardedBytes))
      MemoryTaints::forget(launch_->memory.find(step.block, thread, region.at(address)), kDiscardedBytes);
  });
}

void TaintTracker::on_malloc(const Step& step, uint32_t thread, uint64_t address) {
  const machine::Region block = step.block.config.memory.region_near(address);
  if (block.size != 0)
    launch_->memory.on_malloc(launch_->memory.find(step.block, thread, block.host), *step.block.here().op().site);
}

void TaintTracker::on_free(const Step& step, uint32_t /*thread*/, uint64_t address) {
  const machine::GlobalMemory& memory = step.block.config.memory;
  const machine::Region block = memory.region_near(address);
  if (block.size != 0 && memory.holding(block.host)->kind == machine::GlobalMemory::Kind::kHeap)
    launch_->memory.on_free(block);
}

void TaintTracker::on_access(const Site& site, const Step& step, const WarpAccess& access) {
  if (std::exchange(accessing_warp_, access.warp) != access.warp) accesses_ = 0;
  const uint32_t index = accesses_++;
  const TaintPlan& plan = launch_->plans[site];
  MemoryTaints& memory = launch_->memory;
  if (access.lanes == 0) return;
  const uint32_t leader = first_thread(access.warp, access.lanes);
  const std::byte* const first = access.at[lowest(access.lanes)];
  const bool is_on_stacks = access.shape.pattern == machine::AccessShape::Pattern::kStacks;
  const Location start =
      is_on_stacks ? memory.on_stacks(step.block, leader, first) : memory.find(step.block, leader, first);
  TaintShadow& shadow = *start.shadow;
  const auto is_inside = [&](uint32_t lane) { return start.moved_to(0, access.at[lane]).offset < shadow.size(); };
  bool is_in_one_area = true;
  if (!is_on_stacks && !access.shape.is_in_one_area()) {
    for (const uint32_t lane : SetBits(access.lanes)) is_in_one_area &= is_inside(lane);
  }
  const bool reads = access.direction != Direction::kWrite;
  if (is_in_one_area) {
    if (shadow.is_poisoned && reads) memory.find_poison(start, access);
    if (!shadow.has_taints() && !has_tainted_register_) return;
    if (access.direction == Direction::kRead) shadow.has_unread_result = false;
    if (access.direction != Direction::kRead && shadow.space == isa::Space::kGlobal) note_layout(site, start, access);
    if (passes_whole(plan, start, access)) return;
  }
  swaps_.clear();
  const bool only_defines = !reads && (!has_tainted_register_ || plan.action == Action::kOther);
  const bool needs_taint = reads && (!has_tainted_register_ || plan.action != Action::kAtomic);
  for (const uint32_t lane : SetBits(access.lanes)) {
    const uint32_t thread = access.warp * kWarpSize + lane;
    const Location location =
        is_in_one_area ? start.moved_to(thread, access.at[lane]) : memory.find(step.block, thread, access.at[lane]);
    if (!is_in_one_area && reads && location.shadow->is_poisoned) memory.find_poison(location, access.size);
    if (only_defines) {
      MemoryTaints::define(location, access.size);
    } else if (!needs_taint || !MemoryTaints::is_defined(location, access.size)) {
      pass_lane(plan, site, location, access, index);
    }
  }
}

/// Deals with the usual accesses, which move no taint, for all their lanes at once.
bool TaintTracker::passes_whole(const TaintPlan& plan, const Location& start, const WarpAccess& access) const {
  using Pattern = machine::AccessShape::Pattern;
  constexpr size_t kWidestScan = 512;
  const machine::AccessShape& shape = access.shape;
  if (!shape.is_in_one_area() || (has_tainted_register_ && plan.action != Action::kLoad)) return false;
  const Location begin = start.moved_to(start.thread, shape.begin);
  const auto size = static_cast<size_t>(shape.end - shape.begin);
  if (access.direction != Direction::kWrite || shape.pattern == Pattern::kScattered)
    return size <= kWidestScan && MemoryTaints::is_defined(begin, size);
  MemoryTaints::define(begin, size);
  return true;
}

void TaintTracker::pass_lane(const TaintPlan& plan, const Site& site, const Location& location,
                             const WarpAccess& access, uint32_t index) {
  switch (plan.action) {
    case Action::kLoad: return load(plan, site, location, access.size);
    case Action::kStore: return store(plan, site, location, access.size);
    case Action::kAtomic:
      return site.instruction->mnemonic->has(Effect::kCompareAndSwap)
                 ? compare_and_swap(plan, site, location, access.size)
                 : update(plan, site, location, access.size);
    case Action::kMoveRows: return move_row(plan, site, location);
    case Action::kMoveFragment: return move_element(plan, site, location, index / kWarpSize);
    case Action::kMma: return multiply_chunk(site, location, index);
    case Action::kTensorCore: has_tainted_matrix_ = true; return;
    default:
      if (const Taint taint = launch_->memory.read(location, access.size, site)) {
        report(Actor::in(*location.block, location.thread),
               plan.action == Action::kCall ? "printed text" : "an mbarrier", taint.origin);
      }
  }
}

/// The first two lanes show whether the threads write an element of an array each, or a field of a structure.
void TaintTracker::note_layout(const Site& site, const Location& start, const WarpAccess& access) const {
  constexpr int64_t kLargestStride = 256;
  StoreLayout& layout = start.shadow->layout;
  const isa::Mnemonic& mnemonic = *site.instruction->mnemonic;
  // A structure is copied in pieces as wide as its alignment allows, whatever its members are.
  const bool is_whole = has_tainted_register_ || mnemonic.types().empty();
  layout.widest =
      std::max(layout.widest, is_whole ? access.size : std::min(access.size, isa::bytes_of(mnemonic.type())));

  const Lanes others = access.lanes & (access.lanes - 1);
  const uint64_t writer =
      start.block->config.blocks.index_of(start.block->index) * kMaxWarps * kWarpSize + start.thread;
  if (!layout.writer) layout.writer = writer;
  if (access.direction == Direction::kWrite) layout.has_several_writers |= others != 0 || layout.writer != writer;
  const int64_t stride =
      others == 0 ? 0 : (access.at[lowest(others)] - start.host) / (lowest(others) - lowest(access.lanes));
  (std::abs(stride) == access.size ? layout.has_dense_stores : layout.has_other_stores) = true;
  if (stride <= kLargestStride && (stride > access.size || (stride == access.size && has_tainted_register_)))
    layout.stride = std::max(layout.stride, static_cast<uint32_t>(stride));
}

void TaintTracker::load(const TaintPlan& plan, const Site& site, const Location& location, uint32_t size) {
  const size_t element_size = isa::bytes_of(site.instruction->mnemonic->type());
  // `size` leaves out the bytes of a widened load that lie outside memory.
  for (size_t i = 0; i < plan.results.size() && i * element_size < size; ++i) {
    const Taint taint =
        launch_->memory.read(location + i * element_size, std::min(element_size, size - i * element_size), site);
    if (site.instruction->is(Opcode::kMultimemLdReduce)) {
      // Each device's memory is an access of its own, and the result depends on all of them.
      registers_of(*location.block).add(plan.results[i], location.thread, taint.smeared());
      continue;
    }
    registers_of(*location.block)
        .write(plan.results[i], location.thread,
               taint.with(undefined_in_extension(taint.bits, site.instruction->mnemonic->type())));
  }
}

void TaintTracker::store(const TaintPlan& plan, const Site& site, const Location& location, uint32_t size) {
  const size_t element_size = isa::bytes_of(site.instruction->mnemonic->type());
  // A store with sinks comes an element at a time. Its vector is aligned, so the address tells which.
  const size_t count = size / element_size;
  const size_t first = count < plan.inputs.size() ? location.address() / element_size % plan.inputs.size() : 0;
  for (size_t i = 0; i < count; ++i)
    launch_->memory.write(location + i * element_size, element_size,
                          read(plan.inputs[first + i], *location.block, location.thread), site);
}

void TaintTracker::update(const TaintPlan& plan, const Site& site, const Location& location, uint32_t size) {
  const isa::Mnemonic& mnemonic = *site.instruction->mnemonic;
  const size_t element_size = std::min(isa::bytes_of(mnemonic.type()), size);
  const Block& block = *location.block;
  taints_.clear();
  for (size_t i = 0; i < size / element_size; ++i) {
    const Taint old = taints_.emplace_back(launch_->memory.read(location + i * element_size, element_size, site));
    const Taint operand = read(plan.inputs[i], block, location.thread);
    Taint both = operand;
    both |= old;
    const Bits b{value_of(*plan.inputs[i].value, block, location.thread), operand.bits};
    const Location element = location + i * element_size;
    if (mnemonic.has(Effect::kExchange)) {
      launch_->memory.write(element, element_size, operand, site);
      continue;
    }
    // Bytes that it leaves alone keep their state, which matters where it works on a byte or a half within a word.
    const AtomicTaint result = taint_after(mnemonic, old.bits, b);
    const Taint updated = both.smeared().with(result.undefined);
    for (size_t byte = 0; byte < element_size; ++byte) {
      if (static_cast<uint8_t>(result.changed >> 8 * byte) != 0)
        launch_->memory.write(element + byte, 1, updated.with(updated.bits >> 8 * byte), site);
    }
  }
  for (size_t i = 0; i < plan.results.size(); ++i)
    registers_of(block).write(plan.results[i], location.thread, taints_[i]);
}

void TaintTracker::compare_and_swap(const TaintPlan& plan, const Site& site, const Location& location, uint32_t size) {
  MemoryTaints& memory = launch_->memory;
  const Block& block = *location.block;
  const Taint old = memory.read(location, size, site);
  const Taint expected = read(plan.inputs[0], block, location.thread);
  const Taint desired = read(plan.inputs[1], block, location.thread);
  const auto value_in = [&](const TaintPlan::Input& input) {
    return value_of(*input.value, block, location.thread) & every_bit_of(8 * size);
  };
  // The lanes before this one have yet to change the value.
  auto swap = std::ranges::find(swaps_, location.host, [](const auto& each) { return each.first; });
  if (swap == swaps_.end()) swap = swaps_.insert(swap, {location.host, load_bits({location.host, size})});
  const bool succeeds = swap->second == value_in(plan.inputs[0]);
  if (succeeds) swap->second = value_in(plan.inputs[1]);

  Taint result = old;
  if (expected) {
    // The thread expects what it read there before, so a swap in a loop has the effect of its new value alone.
    result |= expected;
    result.origin.is_swapped = true;
    Uint128 kept = desired.bits & expected.bits;
    const Uint128 differences = value_in(plan.inputs[0]) ^ value_in(plan.inputs[1]);
    for (uint32_t shift = 0; shift < 8 * size; shift += 8) {
      if (static_cast<uint8_t>(differences >> shift) != 0) kept &= ~(Uint128{0xFF} << shift);
    }
    Taint updated = desired.with(desired.bits & ~kept);
    updated |= old.with(old.bits & kept);
    if (succeeds) memory.write(location, size, updated, site);
  } else if (old) {
    memory.write(location, size, old.smeared(), site);
  } else if (succeeds) {
    memory.write(location, size, desired, site);
  }
  for (const ir::Register* reg : plan.results) registers_of(block).write(reg, location.thread, result);
}

void TaintTracker::on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) {
  MemoryTaints& memory = launch_->memory;
  const TaintPlan& plan = launch_->plans[site];
  const Location to = memory.find(step.block, copy.thread, copy.to);
  if (plan.action == Action::kSend && !copy.reduces) return store(plan, site, to, copy.size);
  if (plan.action == Action::kSend) return update(plan, site, to, copy.size);
  if (copy.from == nullptr) return copy.reduces ? void() : MemoryTaints::define(to, copy.size);
  const Location from = memory.find(step.block, copy.thread, copy.from);
  from.shadow->has_unread_result = false;
  if (from.shadow->is_poisoned) memory.find_poison(from, copy.size);
  if (!copy.reduces) return memory.copy(from, to, copy.size, site);
  if (MemoryTaints::is_defined(from, copy.size) && MemoryTaints::is_defined(to, copy.size)) return;
  // The instruction does not give the size of a tensor's elements, so this is the smallest that can be reduced.
  constexpr size_t kPart = 2;
  for (size_t i = 0; i < copy.size; i += kPart) {
    Taint both = memory.read(from + i, kPart, site);
    both |= memory.read(to + i, kPart, site);
    memory.write(to + i, kPart, both.smeared(), site);
  }
}

}  // namespace ptxrun::sanitize
