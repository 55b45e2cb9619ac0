#include "debug/watcher.h"

#include <algorithm>

#include "debug/inspect/memory.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

using Kind = Breakpoint::Kind;

/// Up to this size, memory is compared at every tick, which also shows the writes that have no event.
constexpr uint64_t kMaxAlwaysCompared = 256;

/// What a change is shown as: a number, or a record of the source.
ValueType element_type(ValueType type) {
  while (!type.is_scalar() && !type.is_pointer() && !type.is_record()) type = type.element();
  return type;
}

/// "element 5", or for an array of arrays "element [1][2]".
std::string element_name(const ValueType& array, uint64_t offset, uint64_t element_size) {
  if (!array.element().is_array()) return "element " + std::to_string(offset / element_size);
  std::string name = "element ";
  for (ValueType type = array; type.is_array(); type = type.element()) {
    name += '[' + std::to_string(offset / type.element().size()) + ']';
    offset %= type.element().size();
  }
  return name;
}

}  // namespace

Watcher::Watcher(Inferior& inferior, const Breakpoint& watchpoint)
    : inferior_(inferior), watchpoint_(watchpoint), last_run_{inferior.thread_to_show({}), {}, inferior.tick} {
  if (watchpoint.computed_in) expression_.emplace(watchpoint.text);
  for (const TypedCell& each : watchpoint.watched)
    watched_.push_back({each, {}, {}, {each.cell.owner, {}, inferior.tick}});
  refresh();
}

void Watcher::refresh() {
  for (Watched& watched : watched_) {
    watched.old = inferior_.read(watched.cell);
    if (watched.cell.is_register()) watched.latest = watched.old;
  }
  computed_ = compute();
}

void Watcher::recompute() {
  // A variable that is out of reach for a while still has its last value.
  if (std::optional<std::string> now = compute(); now || !follows_steps()) computed_ = std::move(now);
}

std::optional<std::string> Watcher::compute() try {
  if (!expression_) return std::nullopt;
  const Breakpoint::Scope& scope = *watchpoint_.computed_in;
  ThreadView view = inferior_.view_at_depth(scope.thread, scope.depth);
  if (follows_steps()) {
    if (view.function() != scope.frame.function) return std::nullopt;
    std::tie(view.names_at, view.inlined) = std::pair(scope.frame.instruction, scope.frame.inlined);
  }
  const Value value = expression_->evaluate(view);
  return value.is_lost ? std::nullopt : std::optional(format(view, value));
} catch (const BadInput&) {
  return std::nullopt;  // Its thread is not in that call now.
}

void Watcher::before(const machine::Step& step) {
  last_run_ = {{inferior_.index_of(step.block), inferior_.running().first_thread()}, inferior_.frame(), inferior_.tick};
  if (follows_steps() && inferior_.is_about_to_run(watchpoint_.computed_in->thread)) {
    last_step_ = {watchpoint_.computed_in->thread, inferior_.frame(), inferior_.tick};
    has_stepped_ = true;
  }
  for (Watched& watched : watched_) {
    if (!watched.cell.is_register() || !inferior_.is_about_to_run(watched.cell.owner)) continue;
    watched.last_run = {watched.cell.owner, inferior_.frame(), inferior_.tick};
    Bytes now = read_register(inferior_.grid->config.kernel, *step.block.here().activation, watched.cell);
    if (now.empty() || now == watched.old) continue;
    // A new call has begun, with whatever its registers held.
    watched.old = watched.latest = std::move(now);
    recompute();
  }
}

void Watcher::after(const machine::Step& step) {
  for (Watched& watched : watched_) {
    if (!watched.cell.is_register() || !inferior_.holds(step.block, step.threads, watched.cell.owner)) continue;
    Bytes now = read_register(inferior_.grid->config.kernel, *step.block.here().activation, watched.cell);
    if (now.empty()) continue;
    watched.latest = std::move(now);
    watched.last_run.frame = frame_of(step.block.here());
  }
}

void Watcher::on_access(const machine::Step& step, const machine::WarpAccess& access) {
  const bool reads = access.direction != machine::Direction::kWrite && watchpoint_.kind != Kind::kWrite;
  const bool writes = access.direction != machine::Direction::kRead && watchpoint_.kind != Kind::kRead;
  if (!reads && !writes) return;
  for (Watched& watched : watched_) {
    const std::span memory = inferior_.memory_of(watched.cell);
    for (const uint32_t lane : machine::SetBits(memory.empty() ? 0 : access.lanes))
      note_access(watched, memory, step, access.warp * kWarpSize + lane, {access.at[lane], access.size}, !writes);
  }
}

void Watcher::on_copy(const machine::Step& step, const machine::AsyncCopy& copy) {
  for (Watched& watched : watched_) {
    const std::span memory = inferior_.memory_of(watched.cell);
    if (watchpoint_.kind != Kind::kWrite && copy.from != nullptr)
      note_access(watched, memory, step, copy.thread, {copy.from, copy.size}, true);
    if (watchpoint_.kind != Kind::kRead) note_issued_write(watched, memory, step, copy.thread, {copy.to, copy.size});
  }
}

void Watcher::on_tensor_access(const ir::Instruction& instruction, const machine::Step& step,
                               const machine::TensorAccess& access) {
  if (instruction.is(Opcode::kTcgen05Alloc, Opcode::kTcgen05Dealloc)) return;
  for (Watched& watched : watched_) {
    if (watched.cell.space != Space::kTensor) continue;
    const std::span memory = inferior_.memory_of(watched.cell);
    const auto note = [&](uint32_t thread, const machine::TensorTile& row, bool is_read) {
      if (watchpoint_.kind == (is_read ? Kind::kWrite : Kind::kRead)) return;
      const std::span bytes(row.bytes(0), size_t{row.columns} * kCellBytes);
      if (is_read) return static_cast<void>(note_access(watched, memory, step, thread, bytes, true));
      note_issued_write(watched, memory, step, thread, bytes);
    };
    if (moves_cells(instruction)) {
      const bool is_read = access.writes.empty();
      for (const MovedPart& part : parts_moved_by(instruction))
        note(access.thread + part.lane_of_warp,
             (is_read ? access.reads : access.writes)[part.tile].part(part.down, 1, part.across, 1), is_read);
      continue;
    }
    for (const bool is_read : {true, false}) {
      for (const machine::TensorTile& tile : is_read ? access.reads : access.writes) {
        // An update counts as a write, as an atomic does.
        if (is_read && watchpoint_.kind == Kind::kAccess && std::ranges::count(access.writes, tile) != 0) continue;
        for (uint32_t lane = 0; lane < tile.lanes; ++lane)
          note(access.thread, tile.part(lane, 1, 0, tile.columns), is_read);
      }
    }
  }
}

void Watcher::note_issued_write(Watched& watched, std::span<const std::byte> memory, const machine::Step& step,
                                uint32_t thread, std::span<const std::byte> bytes) const {
  if (!note_access(watched, memory, step, thread, bytes, false) || !inferior_.grid->config.completes_late) return;
  const Access& issued = watched.accesses.back();
  watched.in_flight.insert_or_assign(issued.offset, issued);
}

bool Watcher::note_access(Watched& watched, std::span<const std::byte> memory, const machine::Step& step,
                          uint32_t thread, std::span<const std::byte> bytes, bool is_read) const {
  const std::byte* const first = std::max(memory.data(), bytes.data(), std::less());
  const std::byte* const end = std::min(memory.data() + memory.size(), bytes.data() + bytes.size(), std::less());
  if (!std::less()(first, end)) return false;
  watched.accesses.push_back({{{inferior_.index_of(step.block), thread}, frame_of(step.block.here()), inferior_.tick},
                              static_cast<uint64_t>(first - memory.data()),
                              static_cast<uint64_t>(end - first),
                              is_read});
  return true;
}

std::optional<Watcher::Change> Watcher::take_change(bool rereads_registers, const Admits& admits) {
  std::optional<Change> first;
  for (Watched& watched : watched_) {
    if (rereads_registers && watched.cell.is_register()) watched.latest = inferior_.read(watched.cell);
    const std::span<const std::byte> now =
        watched.cell.is_register() ? watched.latest : inferior_.memory_of(watched.cell);
    if (watched.old.size() != now.size()) {
      watched.old.assign(now.begin(), now.end());
      recompute();
    }
    const auto examine = [&](const Access& access, bool is_access) {
      const std::span seen = now.subspan(access.offset, access.size);
      const std::span old = std::span(watched.old).subspan(access.offset, access.size);
      const auto differing = static_cast<uint64_t>(std::ranges::mismatch(seen, old).in1 - seen.begin());
      const bool has_changed = differing < access.size && watchpoint_.kind != Kind::kRead;
      if ((has_changed || is_access) && !first)
        first = describe(watched, now, access, has_changed ? differing : 0, admits);
      std::ranges::copy(seen, old.begin());
      return has_changed;
    };
    if (!now.empty()) {
      keep_last_writes(watched.accesses);
      for (const Access& access : watched.accesses) examine(access, watchpoint_.kind != Kind::kWrite);
      std::erase_if(watched.in_flight, [&](const auto& entry) { return examine(entry.second, false); });
      if (now.size() <= kMaxAlwaysCompared)
        examine({watched.cell.is_register() ? watched.last_run : last_run_, 0, now.size()}, false);
    }
    watched.accesses.clear();
  }
  const bool may_differ = std::exchange(has_stepped_, false) || rereads_registers;
  if (may_differ && last_step_ && !first && watchpoint_.kind != Kind::kRead)
    first = computed_change(*last_step_, std::nullopt, admits);
  return first;
}

/// Of the lanes that write one address, it is the last whose value stays.
void Watcher::keep_last_writes(std::vector<Access>& accesses) {
  std::ranges::stable_sort(accesses, {}, &Access::offset);
  for (size_t i = 0; i + 1 < accesses.size(); ++i) {
    if (!accesses[i].is_read && accesses[i + 1].offset == accesses[i].offset) accesses[i].size = 0;
  }
  std::erase_if(accesses, [](const Access& each) { return each.size == 0; });
}

std::optional<Watcher::Change> Watcher::computed_change(const Execution& execution, std::optional<bool> is_read,
                                                        const Admits& admits) {
  std::optional<std::string> now = compute();
  if (!now && follows_steps()) return std::nullopt;
  std::optional<std::string> old = std::exchange(computed_, std::move(now));
  if (!old && follows_steps()) old = kOptimizedOut;
  const bool counts = old && computed_ && (old != computed_ || (is_read && watchpoint_.kind != Kind::kWrite));
  if (!counts || !admits(execution.thread)) return std::nullopt;
  return Change{execution, "", *old, *computed_, is_read.value_or(false)};
}

std::optional<Watcher::Change> Watcher::describe(const Watched& watched, std::span<const std::byte> now,
                                                 const Access& access, uint64_t offset, const Admits& admits) {
  if (expression_) return computed_change(access.execution, access.is_read, admits);
  if (!admits(access.execution.thread)) return std::nullopt;
  const ValueType type = element_type(watched.type);
  const uint64_t index = (access.offset + offset) / type.size();
  const auto value_in = [&](std::span<const std::byte> bytes) {
    const std::span element = bytes.subspan(index * type.size());
    const std::span own = element.first(std::min<size_t>(type.size(), element.size()));
    return format({&inferior_.symbols, inferior_.grid}, type.source != nullptr
                                                            ? value_from(type, HeldBytes(own.begin(), own.end()))
                                                            : Value{type, load_bits(own)});
  };
  const std::string part = watched.type.is_array() ? element_name(watched.type, access.offset + offset, type.size())
                           : watched_.size() > 1   ? inferior_.name_of(watched.cell)
                                                   : "";
  return Change{access.execution, part, value_in(watched.old), value_in(now), access.is_read};
}

}  // namespace ptxrun::debug
