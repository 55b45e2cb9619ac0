#include "interp/observe/counter.h"

#include <utility>

#include "interp/machine/block.h"

namespace ptxrun::observe {
namespace {

using machine::Site;
using machine::Step;

/// The register that says where `brx.idx` or an indirect call goes, which is its first source operand.
const ir::Register* selector_of(const ir::Instruction& instruction) {
  if (!instruction.has(Effect::kBranch, Effect::kCall)) return nullptr;
  const ir::Operand& target = instruction.operands[instruction.callee_index()];
  return target.values.empty() ? nullptr : target.values.front().reg;
}

bool is_branch(const ir::Instruction& instruction) {
  return instruction.has(Effect::kBranch) || selector_of(instruction) != nullptr ||
         (instruction.guard && instruction.has(Effect::kCall, Effect::kReturn, Effect::kExit));
}

/// Whether the lanes that pass the guard go to different targets.
bool scatters(const Site& site, const Step& step, uint32_t warp) {
  const ir::Instruction& instruction = *site.instruction;
  const ir::Register* const selector = selector_of(instruction);
  if (selector == nullptr) return false;
  const machine::Slot slot = step.block.config.kernel.slot_of(*selector, *site.code);
  const auto target_of = [&](uint32_t lane) -> Uint128 {
    const Uint128 choice = step.registers.read(slot, warp * machine::kWarpSize + lane);
    const std::vector<uint32_t>& labels = instruction.operands.back().labels;
    return choice < labels.size() ? site.code->function->labels[labels[static_cast<size_t>(choice)]].position : choice;
  };
  for (const uint32_t lane : machine::SetBits(step.threads[warp])) {
    if (target_of(lane) != target_of(machine::lowest(step.threads[warp]))) return true;
  }
  return false;
}

Sharing sharing_in(const ir::Instruction& instruction) {
  if (instruction.has(Effect::kAtomic)) return Sharing::kNone;
  return instruction.is(Opcode::kLd) ? Sharing::kPairs : Sharing::kWords;
}

Request::Kind kind_of(machine::Direction direction) {
  if (direction == machine::Direction::kAtomic) return Request::Kind::kAtomic;
  return direction == machine::Direction::kRead ? Request::Kind::kRead : Request::Kind::kWrite;
}

}  // namespace

void Counter::prepare(const machine::Kernel& kernel, std::span<const Part> parts) {
  std::map<const ir::Function*, size_t> numbers;
  size_t first = 0;
  for (const Part& part : parts) {
    if (part.caller == nullptr) {
      numbers[part.function] = functions_.size();
      functions_.push_back({first, is_toolkit_function(*part.function), {}});
    } else {
      functions_[numbers.at(part.function)].by_call[&part.caller->body[part.call]] = first;
    }
    first += part.function->body.size();
  }
  collected_.resize(first);
  for (const Site& site : kernel.sites) is_branch_.push_back(is_branch(*site.instruction));
}

void Counter::move_into(Tally& tally) {
  count_request();
  for (const size_t number : std::exchange(used_, {})) {
    const Collected collected = std::exchange(collected_[number], {});
    tally.counts_of(number) += collected.counts;
    if (collected.worst == nullptr) continue;
    for (const FlatRequest& request : *collected.worst) {
      FlatRequest& kept = (*tally.requests_of(number))[static_cast<size_t>(request.space)];
      if (kept.yields_to(request.cost, request.ideal_cost)) kept = request;
    }
  }
}

machine::Interest Counter::interest_in(const Site& site) {
  return {.before = true, .accesses = makes_requests(*site.instruction)};
}

size_t Counter::number_of(const Site& site, const Step& step) const {
  const CountedFunction& function = functions_[site.code->number];
  const auto index = static_cast<size_t>(site.instruction - site.code->function->body.data());
  if (function.by_call.empty()) return function.first + index;
  machine::Position call = step.block.here().caller();
  while (call.activation != nullptr && functions_[call.activation->code->number].is_of_toolkit) call = call.caller();
  const auto part = function.by_call.find(call.activation != nullptr ? call.op().instruction : nullptr);
  return (part != function.by_call.end() ? part->second : function.first) + index;
}

void Counter::before(const Site& site, const Step& step) {
  count_request();
  const size_t number = number_of(site, step);
  Counts& counts = collected_[number].counts;
  if (counts.warp_instructions == 0) used_.push_back(number);
  const machine::ThreadSet& present = step.block.scheduler.running().threads;
  const auto lanes_in = [](machine::Lanes lanes) {
    return lanes == machine::kAllLanes ? machine::kWarpSize : lanes == 0 ? 0 : machine::count(lanes);
  };
  const bool branches = is_branch_[site.number];
  for (const uint32_t warp : present.warps()) {
    const machine::Lanes passing = step.threads[warp];
    ++counts.warp_instructions;
    counts.thread_instructions += lanes_in(present[warp]);
    counts.guarded_off += lanes_in(present[warp] & ~passing);
    if (!branches) continue;
    ++counts.branches;
    if (passing != 0 && (passing != present[warp] || scatters(site, step, warp))) ++counts.divergent_branches;
  }
}

void Counter::on_access(const Site& site, const Step& step, const machine::WarpAccess& access) {
  if (access.shape.pattern != machine::AccessShape::Pattern::kStacks && makes_requests(*site.instruction))
    add_touches(request_of(site, step, access.warp), step.block, access);
}

void Counter::on_copy(const Site& site, const Step& step, const machine::AsyncCopy& copy) {
  if (makes_requests(*site.instruction))
    add_touches(request_of(site, step, copy.thread / machine::kWarpSize), step.block, copy);
}

std::vector<Touch>& Counter::request_of(const Site& site, const Step& step, uint32_t warp) {
  if (request_.instruction != site.instruction || request_.warp != warp) count_request();
  if (request_.touches.empty()) {
    request_.instruction = site.instruction;
    request_.number = number_of(site, step);
    request_.block = step.block.index;
    request_.warp = warp;
  }
  return request_.touches;
}

void Counter::count_request() {
  if (request_.touches.empty()) return;
  const auto has_touches_in = [&](isa::Space space) {
    in_space_.clear();
    std::ranges::copy_if(request_.touches, std::back_inserter(in_space_),
                         [&](const Touch& touch) { return touch.space == space; });
    return !in_space_.empty();
  };
  const ir::Instruction& instruction = *request_.instruction;
  Counts& counts = collected_[request_.number].counts;
  if (has_touches_in(isa::Space::kGlobal)) {
    const Cost sectors = sectors_of(in_space_);
    ++counts.global_requests;
    counts.sectors += sectors.actual;
    counts.ideal_sectors += sectors.ideal;
    keep_if_worst(Request::Space::kGlobal, sectors, machine::kWarpSize);
  }
  if (has_touches_in(isa::Space::kShared)) {
    // A copy's touches are split where its source ends and zeros follow, so its width is its operand.
    const ir::Operand* const size = instruction.operand("size");
    const auto width = static_cast<uint32_t>(size != nullptr ? size->values.front().bits : in_space_.front().size);
    const uint32_t lanes = lanes_per_group(in_space_, width, sharing_in(instruction));
    const Cost wavefronts = wavefronts_of(in_space_, lanes, sharing_in(instruction));
    ++counts.shared_requests;
    counts.wavefronts += wavefronts.actual;
    counts.bank_conflicts += wavefronts.actual - wavefronts.ideal;
    keep_if_worst(Request::Space::kShared, wavefronts, lanes);
  }
  request_.touches.clear();
}

void Counter::keep_if_worst(Request::Space space, Cost cost, uint32_t lanes_per_group) {
  std::unique_ptr<WorstRequests>& worst = collected_[request_.number].worst;
  if (worst == nullptr) worst = std::make_unique<WorstRequests>();
  FlatRequest& kept = (*worst)[static_cast<size_t>(space)];
  if (!kept.yields_to(cost.actual, cost.ideal)) return;
  kept = {space,          kind_of(in_space_[0].direction), request_.block, request_.warp, cost.actual, cost.ideal,
          lanes_per_group};
  coalesce(in_space_);
  for (const Touch& touch : in_space_) {
    if (kept.access_count < kept.accesses.size())
      kept.accesses[kept.access_count++] = {touch.lane, touch.size, touch.address};
  }
}

}  // namespace ptxrun::observe
