#include "interp/sanitize/divergence/missing_arrivals.h"

namespace ptxrun::sanitize {
namespace {

using StackFrame = MissingArrival::StackFrame;

std::vector<StackFrame> stack_at(machine::Position position) {
  std::vector<StackFrame> stack;
  for (; position.activation != nullptr; position = position.caller()) {
    const ir::Function* const function = position.activation->code->function;
    stack.push_back({function, static_cast<uint32_t>(position.op().instruction - function->body.data())});
  }
  std::ranges::reverse(stack);
  return stack;
}

/// Whether it prints, or writes data that others can read. Signalling an mbarrier is a way to leave early.
bool has_output(const ir::Instruction& instruction) {
  if (instruction.is_call()) {
    const ir::Function* const callee = instruction.callee();
    return callee != nullptr && ir::system_call_named(callee->name) == ir::SystemCall::kPrintf;
  }
  const isa::Effects& effects = instruction.effects();
  if (!effects.may_store(isa::Space::kGlobal) && !effects.may_store(isa::Space::kShared)) return false;
  if (effects.has(Effect::kAsync, Effect::kUnknown)) return !effects.has(Effect::kArrive);
  return !effects.has(Effect::kMbarrier, Effect::kProxyFence) && !instruction.is(Opcode::kDiscard);
}

}  // namespace

bool MissingArrival::has_looped_back(const Block& block, uint32_t thread) const {
  return ahead.has(thread) && stack_at(block.here()) == stack;
}

void MissingArrival::note_bypass(const Block& block, ThreadSet threads, std::string_view role) {
  for (const Bypass& earlier : bypasses) threads.remove(earlier.threads);
  if (!threads.empty()) bypasses.push_back({Actor::in(block, threads.first_thread()), std::string(role), threads});
}

bool MissingArrivals::reaches(StackFrame from, StackFrame to) {
  if (from.function != to.function) return false;
  ir::ControlFlow& flow = flows_[from.function];
  if (flow.blocks.empty()) flow = ir::build_control_flow(*from.function);
  const auto start = std::ranges::upper_bound(flow.blocks, from.index, {}, &ir::BasicBlock::end);
  const auto goal = std::ranges::upper_bound(flow.blocks, to.index, {}, &ir::BasicBlock::end);
  if (from.index < to.index && start == goal) return true;
  std::vector<bool>& reached = reachable_from_[&*start];
  if (reached.empty()) {
    reached.resize(flow.blocks.size());
    for (std::vector<const ir::BasicBlock*> work = {&*start}; !work.empty();) {
      const ir::BasicBlock* const block = work.back();
      work.pop_back();
      for (const uint32_t next : block->successors) {
        if (!reached[next]) work.push_back(&flow.blocks[next]);
        reached[next] = true;
      }
    }
  }
  return reached[static_cast<size_t>(goal - flow.blocks.begin())];
}

void MissingArrivals::open(Block& block, MissingArrival arrival) {
  arrival.stack = stack_at(block.here());
  // The default schedule runs the threads furthest behind first, so any others that are ready have gone further.
  if (!block.config.schedule) {
    arrival.ahead = block.scheduler.running().threads;
    for (const machine::Group& group : block.scheduler.ready()) arrival.ahead.add(group.threads);
  }
  in(block).push_back(std::move(arrival));
  ++count_;
}

bool MissingArrivals::watches(const Site& site) { return has_output(*site.instruction); }

void MissingArrivals::before(const Site& site, const Step& step) {
  if (!has_output(*site.instruction)) return;
  for (MissingArrival& arrival : in(step.block)) {
    const ThreadSet absent = step.threads.common_with(arrival.missing);
    if (absent.empty()) continue;
    const std::vector<StackFrame> stack = stack_at(step.block.here());
    const auto [there, here] = std::ranges::mismatch(arrival.stack, stack);
    if (there == arrival.stack.end() || here == stack.end() || !reaches(*there, *here)) continue;
    // In a loop, a thread that is merely late also comes this way.
    const bool may_return = reaches(*here, *there) ||
                            std::any_of(stack.begin(), here, [&](StackFrame call) { return reaches(call, call); });
    arrival.note_bypass(step.block, may_return ? absent.common_with(arrival.ahead) : absent, "went past");
  }
}

void MissingArrivals::on_exit(const Block& block, const ThreadSet& threads,
                              const std::function<void(const MissingArrival&, const MissingArrival::Bypass&)>& report) {
  if (empty()) return;
  for (MissingArrival& arrival : in(block)) {
    for (MissingArrival::Bypass bypass : arrival.bypasses) {
      const ThreadSet gone = bypass.threads.common_with(threads).common_with(arrival.missing);
      if (gone.empty()) continue;
      bypass.actor.thread = gone.first_thread();
      report(arrival, bypass);
    }
    arrival.missing.remove(threads);
  }
  close_if(block, [](const MissingArrival& arrival) { return arrival.missing.empty(); });
}

}  // namespace ptxrun::sanitize
