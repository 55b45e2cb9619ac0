#include "interp/sanitize/absences.h"

#include <algorithm>

#include "support/text.h"

namespace ptxrun::sanitize {
namespace {

using machine::ThreadSet;
using Place = Absence::Place;

std::vector<Place> calls_to(machine::Position position) {
  std::vector<Place> calls;
  for (; position.activation != nullptr; position = position.caller()) {
    const ir::Function* const function = position.activation->code->function;
    calls.push_back({function, static_cast<uint32_t>(position.op().instruction - function->body.data())});
  }
  std::ranges::reverse(calls);
  return calls;
}

/// Whether another thread, or the host, could tell that it ran.
bool has_effect(const ir::Instruction& instruction) {
  if (instruction.is_call()) {
    const ir::Function* const callee = instruction.callee();
    return callee != nullptr && ir::system_call_named(callee->name) == ir::SystemCall::kPrintf;
  }
  const isa::Mnemonic& mnemonic = *instruction.mnemonic;
  if (mnemonic.space() == isa::Space::kLocal || mnemonic.space() == isa::Space::kParam) return false;
  return is_one_of(mnemonic.first_word(), {"st", "atom", "red", "sust", "sured"}) ||
         (mnemonic.first_word() == "cp" && instruction.operands.size() > 1);
}

}  // namespace

bool Absence::has_come_round(const machine::Block& block, uint32_t thread) const {
  return ahead.has(thread) && calls_to(block.here()) == calls;
}

void Absence::note_bypass(const machine::Block& block, ThreadSet threads, std::string_view role) {
  for (const Bypass& earlier : bypasses) threads.remove(earlier.threads);
  if (!threads.empty()) bypasses.push_back({Actor::in(block, threads.first_thread()), std::string(role), threads});
}

uint32_t Absences::Paths::block_of(uint32_t index) const {
  return static_cast<uint32_t>(std::ranges::upper_bound(flow_.blocks, index, {}, &ir::BasicBlock::end) -
                               flow_.blocks.begin());
}

bool Absences::Paths::leads(uint32_t from, uint32_t to) {
  const uint32_t start = block_of(from);
  if (from < to && start == block_of(to)) return true;
  std::vector<bool>& reached = reached_from_[start];
  if (reached.empty()) {
    reached.resize(flow_.blocks.size());
    for (std::vector<uint32_t> work = {start}; !work.empty();) {
      const uint32_t block = work.back();
      work.pop_back();
      for (const uint32_t next : flow_.blocks[block].successors) {
        if (!reached[next]) work.push_back(next);
        reached[next] = true;
      }
    }
  }
  return reached[block_of(to)];
}

bool Absences::leads(Place from, Place to) {
  return from.function == to.function &&
         paths_.try_emplace(from.function, *from.function).first->second.leads(from.index, to.index);
}

void Absences::clear() { *this = {}; }

void Absences::open(machine::Block& block, Absence absence) {
  absence.calls = calls_to(block.here());
  // The usual schedule runs the threads furthest behind first, so any others that are ready have gone further.
  if (!block.config.schedule) {
    absence.ahead = block.scheduler.running().threads;
    for (const machine::Group& group : block.scheduler.ready()) absence.ahead.add(group.threads);
  }
  in(block).push_back(std::move(absence));
  ++count_;
}

void Absences::before(const machine::Site& site, const machine::Step& step) {
  if (empty() || !has_effect(*site.instruction)) return;
  for (Absence& absence : in(step.block)) {
    const ThreadSet absent = step.threads.common_with(absence.missing);
    if (absent.empty()) continue;
    const std::vector<Place> calls = calls_to(step.block.here());
    const auto [there, here] = std::ranges::mismatch(absence.calls, calls);
    if (there == absence.calls.end() || here == calls.end() || !leads(*there, *here)) continue;
    // In a loop, a late thread also comes this way.
    const bool may_return =
        leads(*here, *there) || std::any_of(calls.begin(), here, [&](Place call) { return leads(call, call); });
    absence.note_bypass(step.block, may_return ? absent.common_with(absence.ahead) : absent, "went past");
  }
}

void Absences::on_exit(const machine::Block& block, const ThreadSet& threads,
                       const std::function<void(const Absence&, const Absence::Bypass&)>& report) {
  if (empty()) return;
  for (Absence& absence : in(block)) {
    for (Absence::Bypass bypass : absence.bypasses) {
      const ThreadSet gone = bypass.threads.common_with(threads).common_with(absence.missing);
      if (gone.empty()) continue;
      bypass.actor.thread = gone.first_thread();
      report(absence, bypass);
    }
    absence.missing.remove(threads);
  }
  close(block, [](const Absence& absence) { return absence.missing.empty(); });
}

}  // namespace ptxrun::sanitize
