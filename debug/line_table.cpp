#include "debug/line_table.h"

#include <algorithm>
#include <set>

namespace ptxrun::debug {
namespace {

/// An optimizer moves and repeats arithmetic freely, but leaves these where their statement is.
bool has_visible_effect(const ir::Instruction& instruction) {
  const isa::Effects& effects = instruction.effects();
  return effects.may_access(Space::kGlobal) || effects.may_access(Space::kShared) ||
         effects.may_access(Space::kLocal) || instruction.has(Effect::kCall, Effect::kBarrier, Effect::kCollective);
}

/// Whether a second copy of the instruction means a second copy of its statement.
bool is_never_recomputed(const ir::Instruction& instruction) {
  const bool is_arithmetic = instruction.effects().is_pure() && !instruction.is(Opcode::kMov);
  return has_visible_effect(instruction) ||
         (is_arithmetic && std::ranges::any_of(instruction.mnemonic->types(), isa::is_float));
}

}  // namespace

const LineTable::Row* LineTable::Row::at_level(uint32_t wanted) const {
  const Row* row = this;
  while (row->level > wanted) row = row->caller;
  return row->level == wanted ? row : nullptr;
}

LineTable::LineTable(const ir::Function& function) : function_(function) {
  if (function.body.empty() || source_frames({&function, function.body.data()}).empty()) return;
  read_rows();
  find_loops();
  skip_prologue();
  for (uint32_t i = 0; i < row_at_.size(); ++i) {
    for (const Row* row = row_at_[i]; is_code_[i] && row != nullptr; row = row->caller)
      lines_with_code_[row->line] = true;
  }
}

void LineTable::read_rows() {
  std::map<std::pair<const Row*, std::string>, uint32_t> calls;
  std::map<std::tuple<uint32_t, std::string, uint32_t>, uint32_t> lines;
  std::map<std::pair<uint32_t, uint32_t>, const Row*> known;
  const auto row_for = [&](const SourceFrame& place, const Row* caller) {
    const uint32_t call = calls.try_emplace({caller, place.function}, calls.size()).first->second;
    const uint32_t line = lines.try_emplace({call, place.file, place.line}, lines.size()).first->second;
    const Row*& row = known[{line, place.column}];
    if (row == nullptr) {
      row = &rows_.emplace_back(
          Row{place, caller, caller != nullptr ? caller->level + 1 : 0, call, line, !is_in_toolkit(place.file)});
    }
    return row;
  };
  const ir::Instruction* previous = nullptr;
  const Row* row = nullptr;
  for (const ir::Instruction& instruction : function_.body) {
    // With DWARF, an inlined call may begin where no `.loc` does.
    if (previous == nullptr || previous->source_line != instruction.source_line ||
        previous->inlined_at != instruction.inlined_at || function_.module->is_for_debugging) {
      const std::vector<SourceFrame> frames = source_frames({&function_, &instruction});
      if (!frames.empty()) row = nullptr;
      for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) row = row_for(*frame, row);
    }
    row_at_.push_back(row);
    is_code_.push_back(instruction.source_line.line != 0);
    previous = &instruction;
  }
  lines_with_code_.resize(lines.size());
  is_python_ = rows_.front().place.file.ends_with(".py");
}

void LineTable::find_loops() {
  flow_ = ir::build_control_flow(function_);
  order_ = ir::reconvergent_order(flow_);
  position_.resize(flow_.blocks.size());
  predecessors_.resize(flow_.blocks.size());
  for (uint32_t i = 0; i < order_.size(); ++i) position_[order_[i]] = i;
  for (const uint32_t block : order_) {
    for (const uint32_t next : flow_.blocks[block].successors) {
      predecessors_[next].push_back(block);
      if (position_[next] <= position_[block])
        loops_[position_[next]] = {position_[block], flow_.blocks[block].end - 1};
    }
  }
  // An inner loop may end after the last block that goes back to the outer one's header.
  for (auto& [first, loop] : loops_) {
    for (auto inner = loops_.upper_bound(first); inner != loops_.end() && inner->first <= loop.last; ++inner)
      loop.last = std::max(loop.last, inner->second.last);
  }
}

/// Compilers put the prologue at column 0 of the function's first line. Numba also scatters it, on the line of `def`.
void LineTable::skip_prologue() {
  const Row& head = *row_at_.front();
  const auto has_column = [](const Row& row) { return row.place.column != 0; };
  // Lines that come from a cubin have no columns.
  const std::string text = is_python_ ? source_text(head.place.file, head.place.line) : "";
  const bool has_head = head.level == 0 && (text.starts_with("def ") || text.starts_with('@') ||
                                            (!has_column(head) && std::ranges::any_of(rows_, has_column)));
  const auto runs_into = [&](uint32_t index) {
    const uint32_t block = block_of(index);
    return flow_.blocks[block].begin != index ||
           (predecessors_[block] == std::vector{block - 1} && flow_.blocks[block - 1].successors.size() == 1);
  };
  while (body_start_ + 1 < row_at_.size() && (!is_code_[body_start_] || (has_head && row_at_[body_start_] == &head)) &&
         runs_into(body_start_ + 1))
    is_code_[body_start_++] = false;
  if (has_head && is_python_ && row_at_[body_start_]->line != head.line) {
    for (uint32_t i = body_start_; i < row_at_.size(); ++i) is_code_[i] = is_code_[i] && row_at_[i]->line != head.line;
  }
}

uint32_t LineTable::index_of(Frame frame) const {
  return static_cast<uint32_t>(frame.instruction != nullptr ? frame.instruction - function_.body.data()
                                                            : std::ssize(function_.body) - 1);
}

const LineTable::Row* LineTable::row_of(Frame frame) const {
  const Row* const row = row_at(index_of(frame));
  return row != nullptr ? row->at_level(row->level - std::min(frame.inlined, row->level)) : nullptr;
}

Frame LineTable::frame_at(uint32_t index, uint32_t level) const {
  return {&function_, &function_.body[index], has_lines() ? row_at_[index]->level - level : 0};
}

uint32_t LineTable::block_of(uint32_t index) const {
  const auto after = std::ranges::upper_bound(flow_.blocks, index, {}, &ir::BasicBlock::begin);
  return static_cast<uint32_t>(after - flow_.blocks.begin()) - 1;
}

std::vector<const LineTable::Row*> LineTable::rows_before(uint32_t index) const {
  std::vector<const Row*> rows;
  std::set<uint32_t> seen;
  for (std::vector<std::pair<uint32_t, uint32_t>> pending = {{block_of(index), index}}; !pending.empty();) {
    auto [block, end] = pending.back();
    pending.pop_back();
    while (end > flow_.blocks[block].begin && !is_code_[end - 1]) --end;
    if (end > flow_.blocks[block].begin) {
      rows.push_back(row_at_[end - 1]);
      continue;
    }
    if (block == 0) rows.push_back(nullptr);
    for (const uint32_t earlier : predecessors_[block]) {
      if (seen.insert(earlier).second) pending.emplace_back(earlier, flow_.blocks[earlier].end);
    }
  }
  return rows;
}

bool LineTable::holds(Region region, uint32_t index) const {
  const Row* const row = row_at_[index]->at_level(region.row->level);
  return row != nullptr && (region.is_call ? row->call == region.row->call : row->line == region.row->line);
}

bool LineTable::begins_line(uint32_t index, const Row& row) const {
  if (!is_code(index)) return false;
  const bool is_optimized = !function_.module->is_for_debugging;
  if (is_optimized && std::ranges::binary_search(starts_of_line(row), index)) return true;
  const auto is_elsewhere = [&](const Row* before) {
    before = before != nullptr ? before->at_level(row.level) : nullptr;
    return before == nullptr || before->line != row.line;
  };
  if (std::ranges::none_of(rows_before(index), is_elsewhere)) return false;
  // An optimizer scatters a line. Steps pass over the later pieces unless they do something that can be seen.
  for (; is_optimized && index < row_at_.size() && (!is_code_[index] || holds({&row, false}, index)); ++index) {
    const ir::Instruction& instruction = function_.body[index];
    if (has_visible_effect(instruction) || (instruction.transfers_control() && instruction.guard)) return true;
  }
  return !is_optimized;
}

uint32_t LineTable::calls_entered_at(uint32_t index) const {
  if (!is_code(index)) return 0;
  const std::vector<const Row*> before = rows_before(index);
  const Row* row = row_at_[index];
  const auto is_in_call = [&](const Row* other) {
    other = other != nullptr ? other->at_level(row->level) : nullptr;
    return other != nullptr && other->call == row->call;
  };
  while (row->level > 0 && std::ranges::none_of(before, is_in_call)) row = row->caller;
  return row_at_[index]->level - row->level;
}

const std::vector<uint32_t>& LineTable::starts(Region region) const {
  const auto [entry, is_new] =
      starts_.try_emplace({region.is_call, region.is_call ? region.row->call : region.row->line});
  if (!is_new) return entry->second;
  std::vector<bool> has_part(flow_.blocks.size());
  std::vector<uint32_t> firsts;
  for (const uint32_t block : order_) {
    for (uint32_t i = flow_.blocks[block].begin; i < flow_.blocks[block].end && !has_part[block]; ++i) {
      has_part[block] = is_code_[i] && holds(region, i);
      if (has_part[block]) firsts.push_back(i);
    }
  }
  if (!function_.module->is_for_debugging) drop_hoisted(region, firsts, has_part);
  std::erase_if(firsts, [&](uint32_t index) { return !is_reached_afresh(region, block_of(index), has_part); });
  std::vector<uint32_t>& found = entry->second;
  std::ranges::copy_if(firsts, std::back_inserter(found),
                       [&](uint32_t index) { return !leads_straight_to(region, index, firsts); });
  // Triton repeats an operation for each of a thread's elements, which only looks like unrolling.
  if (!function_.module->is_for_debugging && !is_python_) add_unrolled_copies(region, found);
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

/// What an optimizer has moved out of a loop, such as a read of `%tid`, is no pass through the region.
void LineTable::drop_hoisted(Region region, std::vector<uint32_t>& firsts, std::vector<bool>& has_part) const {
  const auto does_work = [&](uint32_t first) {
    for (uint32_t i = first; i < flow_.blocks[block_of(first)].end; ++i) {
      const ir::Instruction& instruction = function_.body[i];
      if (is_code_[i] && holds(region, i) && (is_never_recomputed(instruction) || instruction.transfers_control()))
        return true;
    }
    return false;
  };
  const auto work = std::ranges::find_if(firsts, does_work);
  if (work == firsts.end()) return;
  uint32_t header = 0;
  for (const auto& [first, loop] : loops_) {
    if (first <= position_[block_of(*work)] && position_[block_of(*work)] <= loop.last && !holds(region, loop.latch))
      header = first;
  }
  std::erase_if(firsts, [&](uint32_t index) {
    has_part[block_of(index)] = position_[block_of(index)] >= header;
    return !has_part[block_of(index)];
  });
}

/// Whether a thread can come to the block without passing through the region, from the function's entry or from the top
/// of a loop around the block. A loop inside an inlined call does not count, since the call is made only once.
bool LineTable::is_reached_afresh(Region region, uint32_t block, const std::vector<bool>& has_part) const {
  const auto begins_pass = [&](uint32_t header) {
    const auto loop = loops_.find(position_[header]);
    if (loop == loops_.end() || position_[block] < loop->first || position_[block] > loop->second.last) return false;
    const uint32_t latch = loop->second.latch;
    return !holds(region, latch) || (!region.is_call && row_at_[latch]->level == region.row->level);
  };
  std::set<uint32_t> seen;
  for (std::vector<uint32_t> pending = {block}; !pending.empty();) {
    const uint32_t each = pending.back();
    pending.pop_back();
    if (each == 0 || begins_pass(each)) return true;
    for (const uint32_t earlier : predecessors_[each]) {
      if (!has_part[earlier] && seen.insert(earlier).second) pending.push_back(earlier);
    }
  }
  return false;
}

/// The start of a `for` leads to its first test, and the two are one pass.
bool LineTable::leads_straight_to(Region region, uint32_t index, const std::vector<uint32_t>& others) const {
  for (uint32_t block = block_of(index);;) {
    while (++index < flow_.blocks[block].end) {
      if (std::ranges::count(others, index) != 0) return true;
      if (is_code_[index] && !holds(region, index)) return false;
    }
    const std::vector<uint32_t>& next = flow_.blocks[block].successors;
    if (next.size() != 1 || position_[next.front()] <= position_[block]) return false;
    block = next.front();
    index = flow_.blocks[block].begin - 1;
  }
}

/// Copies of a region end alike. Each unbroken run of its code that ends so is a pass of its own, or several if it has
/// that ending several times as often as the shortest, which is then the remainder of an unrolled loop.
void LineTable::add_unrolled_copies(Region region, std::vector<uint32_t>& found) const {
  std::vector<std::vector<uint32_t>> runs(1);
  std::optional<uint32_t> ending;
  for (uint32_t i = 0; i < row_at_.size(); ++i) {
    if (!is_code_[i]) continue;
    if (holds(region, i)) {
      runs.back().push_back(i);
      if (is_never_recomputed(function_.body[i])) ending = i;
    } else if (!runs.back().empty()) {
      runs.emplace_back();
    }
  }
  if (!ending) return;
  const auto is_ending = [&](uint32_t i) {
    return row_at_[i] == row_at_[*ending] && function_.body[i].mnemonic == function_.body[*ending].mnemonic;
  };
  std::erase_if(runs, [&](const auto& run) { return std::ranges::none_of(run, is_ending); });
  ptrdiff_t period = PTRDIFF_MAX;
  for (const auto& run : runs) period = std::min(period, std::ranges::count_if(run, is_ending));
  for (const auto& run : runs) {
    if (&run != runs.data() && std::ranges::find_first_of(run, found) == run.end()) found.push_back(run.front());
    const ptrdiff_t count = std::ranges::count_if(run, is_ending);
    ptrdiff_t passed = 0;
    for (size_t i = 0; count % period == 0 && i < run.size(); ++i) {
      if (!is_ending(run[i])) continue;
      ++passed;
      if (passed % period == 0 && passed < count) found.push_back(run[i + 1]);
    }
  }
}

}  // namespace ptxrun::debug
