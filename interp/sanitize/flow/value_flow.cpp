// Loads and stores become copies once it is known which variables their addresses point at, which is found as in
// Andersen's analysis.
#include "interp/sanitize/flow/value_flow.h"

#include "interp/machine/image.h"

namespace ptxrun::sanitize {
namespace {

constexpr int64_t kPlaceBytes = 4;
/// Two more places of each variable: what is stored at an unknown offset, and what a load at one may get.
constexpr int64_t kStoredAnywhere = -1;
constexpr int64_t kLoadedAnywhere = -2;
constexpr size_t kMostTargets = 32;
constexpr uint64_t kMostFollowedBytes = 256;
/// How much a function with no body, such as vprintf, is taken to read through a pointer.
constexpr uint64_t kBytesReadBySystemCall = 64;

bool is_followed(const ir::Variable& variable) {
  if (variable.space == isa::Space::kShared) return variable.size != 0 && variable.size <= sizeof(uint64_t);
  return variable.role != ir::Variable::Role::kKernelInput &&
         (variable.space == isa::Space::kLocal || variable.space == isa::Space::kParam);
}

std::vector<const ir::Function*> possible_callees(const machine::Kernel& kernel, const ir::Instruction& call) {
  std::vector<const ir::Function*> callees;
  if (call.callee() != nullptr) {
    callees.push_back(&kernel.image->program().definition(*call.callee()));
  } else {
    for (const auto& [address, code] : kernel.by_address) callees.push_back(code->function);
  }
  std::erase_if(callees, [&](const ir::Function* callee) {
    return !callee->is_defined || callee->signature.results.size() != call.callee_index() ||
           callee->signature.inputs.size() != call.operands.size() - call.callee_index() - 1;
  });
  return callees;
}

}  // namespace

ValueFlow::ValueFlow(const machine::Kernel& kernel) {
  for (const machine::Code& code : kernel.functions) {
    for (const ir::Instruction& instruction : code.function->body) add_instruction(kernel, *code.function, instruction);
  }
  while (!new_targets_.empty()) {
    const auto [id, target] = new_targets_.back();
    new_targets_.pop_back();
    for (const Copy& copy : places_[id].copies) add_target(copy.to, target);
    for (const Use& use : std::vector(places_[id].uses)) use_pointer(use, target);
  }
}

ValueFlow::PlaceId ValueFlow::place_of(const ir::Register& reg) {
  const auto [entry, is_new] = registers_.try_emplace(&reg, static_cast<PlaceId>(places_.size()));
  if (is_new) places_.emplace_back();
  return entry->second;
}

ValueFlow::PlaceId ValueFlow::place_of(const ir::Variable& variable, int64_t word) {
  const auto [entry, is_new] = words_.try_emplace({&variable, word}, static_cast<PlaceId>(places_.size()));
  if (!is_new) return entry->second;
  places_.emplace_back();
  if (word != kLoadedAnywhere) add_copy(entry->second, {place_of(variable, kLoadedAnywhere)});
  if (word >= 0) add_copy(place_of(variable, kStoredAnywhere), {entry->second});
  return entry->second;
}

std::vector<ValueFlow::PlaceId> ValueFlow::places_of(Target target, uint64_t size, bool stores) {
  if (target.offset < 0) return {place_of(*target.variable, stores ? kStoredAnywhere : kLoadedAnywhere)};
  std::vector<PlaceId> places;
  const int64_t end = target.offset + static_cast<int64_t>(std::min(size, kMostFollowedBytes));
  for (int64_t word = target.offset / kPlaceBytes; word * kPlaceBytes < end; ++word)
    places.push_back(place_of(*target.variable, word));
  return places;
}

std::vector<ValueFlow::PlaceId> ValueFlow::results_of(const ir::Instruction& instruction) {
  if (const auto stored = stored_.find(&instruction); stored != stored_.end()) return stored->second;
  std::vector<PlaceId> results;
  ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
    if (is_written && value.reg != nullptr) results.push_back(place_of(*value.reg));
    if (!is_written || value.variable == nullptr) return;
    for (const PlaceId word : places_of({value.variable, 0}, value.variable->size, true)) results.push_back(word);
  });
  return results;
}

void ValueFlow::add_instruction(const machine::Kernel& kernel, const ir::Function& function,
                                const ir::Instruction& instruction) {
  if (instruction.guard) places_[place_of(*instruction.guard->reg)].uses.push_back({&function, &instruction, nullptr});
  if (instruction.is_call()) {
    std::vector<const ir::Function*> callees = possible_callees(kernel, instruction);
    for (const ir::Function* callee : callees) add_call(instruction, *callee);
    if (!callees.empty()) {
      callees_[&instruction] = std::move(callees);
      if (instruction.callee() != nullptr) return;
    }
  }
  for (const ir::Operand& operand : instruction.operands) {
    if (operand.is_destination() && !operand.form->has(isa::OperandForm::kRead)) continue;
    const Use use{&function, &instruction, &operand};
    for (const ir::Value& value : operand.values) {
      if (value.reg != nullptr) places_[place_of(*value.reg)].uses.push_back(use);
      if (value.variable == nullptr || !is_followed(*value.variable)) continue;
      if (!instruction.is_call()) {
        use_pointer(use, {value.variable, value.reg != nullptr ? Target::kAnywhere : 0});
        continue;
      }
      for (const PlaceId word : places_of({value.variable, 0}, value.variable->size, false))
        places_[word].uses.push_back(use);
    }
  }
}

void ValueFlow::add_call(const ir::Instruction& call, const ir::Function& callee) {
  const auto pass = [&](const ir::Operand& operand, const ir::Parameter& parameter, bool returns) {
    std::vector<PlaceId> outer;
    std::vector<PlaceId> inner;
    for (const ir::Value& value : operand.values) {
      if (value.variable != nullptr) outer = places_of({value.variable, 0}, value.variable->size, returns);
      if (value.reg != nullptr) outer.push_back(place_of(*value.reg));
    }
    if (parameter.variable != nullptr) inner = places_of({parameter.variable, 0}, parameter.size, !returns);
    for (const ir::Register* reg : parameter.registers) inner.push_back(place_of(*reg));
    for (size_t i = 0; i < outer.size(); ++i) {
      for (size_t j = 0; j < inner.size(); ++j) {
        if (i == j || outer.size() != inner.size())
          add_copy(returns ? inner[j] : outer[i], {returns ? outer[i] : inner[j], &call, &callee, returns});
      }
    }
  };
  const auto& [results, inputs] = callee.signature;
  for (size_t i = 0; i < results.size(); ++i) pass(call.operands[i], results[i], true);
  for (size_t i = 0; i < inputs.size(); ++i) pass(call.operands[results.size() + 1 + i], inputs[i], false);
}

void ValueFlow::add_copy(PlaceId from, const Copy& copy) {
  places_[from].copies.push_back(copy);
  for (const Target target : std::vector(places_[from].targets)) add_target(copy.to, target);
}

void ValueFlow::add_target(PlaceId place, Target target) {
  std::vector<Target>& targets = places_[place].targets;
  if (targets.size() == kMostTargets || std::ranges::count(targets, target) != 0) return;
  targets.push_back(target);
  new_targets_.emplace_back(place, target);
}

void ValueFlow::use_pointer(const Use& use, Target target) {
  const ir::Instruction& instruction = *use.instruction;
  if (use.operand == nullptr) return;
  const auto move_by = [&](uint64_t bytes) {
    const uint64_t offset = static_cast<uint64_t>(target.offset) + bytes;
    const bool is_known = target.offset != Target::kAnywhere && offset < target.variable->size;
    target.offset = is_known ? static_cast<int64_t>(offset) : Target::kAnywhere;
  };
  move_by(use.operand->values.front().bits);
  if (instruction.is(Opcode::kLd, Opcode::kSt)) {
    if (use.is_operand("a")) add_access(instruction, target);
  } else if (instruction.is_call()) {
    for (const PlaceId word : places_of(target, kBytesReadBySystemCall, false)) {
      std::vector<Use>& uses = places_[word].uses;
      if (std::ranges::count(uses, &instruction, &Use::instruction) == 0) uses.push_back(use);
    }
  } else if (instruction.is(Opcode::kMov, Opcode::kCvta, Opcode::kCvt, Opcode::kSelp, Opcode::kAdd, Opcode::kOr)) {
    if (instruction.is(Opcode::kAdd, Opcode::kOr)) {
      const ir::Value& other = instruction.operands[use.is_operand("a") ? 2 : 1].values.front();
      move_by(other.kind == ir::Value::Kind::kConstant ? other.bits : target.variable->size);
    }
    for (const PlaceId result : results_of(instruction)) add_target(result, target);
  }
}

void ValueFlow::add_access(const ir::Instruction& access, Target target) {
  const bool stores = access.is(Opcode::kSt);
  const bool is_shared = target.variable->space == isa::Space::kShared;
  const uint32_t size = isa::bytes_of(access.mnemonic->type());
  if (!is_shared) private_.insert(&access);
  for (const ir::Value& element : access.operand(stores ? "b" : "d")->values) {
    for (const PlaceId word : places_of(target, size, stores)) {
      if (stores) stored_[&access].push_back(word);
      if (element.reg == nullptr || (stores && is_shared)) continue;
      const PlaceId reg = place_of(*element.reg);
      add_copy(stores ? reg : word, {stores ? word : reg});
    }
    if (target.offset != Target::kAnywhere) target.offset += size;
  }
}

bool ValueFlow::follow(const ir::Instruction& source, size_t limit, const Visitor& visit) {
  // A value that has entered a function returns only to the call that it came from. Chain 0 is that of no calls.
  struct Chain {
    size_t outer = 0;
    const ir::Instruction* call = nullptr;
    const ir::Function* callee = nullptr;

    bool operator==(const Chain&) const = default;
  };
  std::vector<Chain> chains(1);
  std::set<std::pair<PlaceId, size_t>> seen;
  std::set<std::pair<const ir::Instruction*, size_t>> passed;
  std::deque<std::pair<PlaceId, size_t>> ahead;
  const auto reach = [&](PlaceId place, size_t chain) {
    if (seen.emplace(place, chain).second) ahead.emplace_back(place, chain);
  };
  const auto reach_results = [&](const ir::Instruction& instruction, size_t chain) {
    for (const PlaceId result : results_of(instruction)) reach(result, chain);
  };
  const auto take = [&](const Copy& copy, size_t chain) {
    if (copy.call == nullptr) return reach(copy.to, chain);
    if (copy.returns) {
      while (chain != 0 && chains[chain].callee != copy.callee) chain = chains[chain].outer;
      if (chain == 0 || chains[chain].call == copy.call) reach(copy.to, chains[chain].outer);
      return;
    }
    const Chain inner{chain, copy.call, copy.callee};
    const auto index = static_cast<size_t>(std::ranges::find(chains, inner) - chains.begin());
    if (index == chains.size()) chains.push_back(inner);
    reach(copy.to, index);
  };

  reach_results(source, 0);
  for (; !ahead.empty() && seen.size() <= limit; ahead.pop_front()) {
    const auto [id, chain] = ahead.front();
    for (const Copy& copy : places_[id].copies) take(copy, chain);
    for (const Use& use : places_[id].uses) {
      const ir::Instruction& instruction = *use.instruction;
      if ((use.is_operand("b") && is_private(instruction)) || !visit(use)) continue;
      if (!passed.emplace(&instruction, chain).second) continue;
      reach_results(instruction, chain);
      if (!instruction.transfers_control()) continue;
      for (const ir::Instruction* each : branches_of(*use.function).region_of(instruction)) reach_results(*each, chain);
    }
  }
  return ahead.empty();
}

bool ValueFlow::any_runs(const Instructions& instructions,
                         const std::function<bool(const ir::Instruction&)>& test) const {
  std::set<const ir::Function*> seen;
  std::vector<const ir::Function*> ahead;
  const auto passes = [&](const ir::Instruction& instruction) {
    const auto callees = instruction.is_call() ? callees_.find(&instruction) : callees_.end();
    if (callees == callees_.end()) return test(instruction);
    for (const ir::Function* callee : callees->second) {
      if (seen.insert(callee).second) ahead.push_back(callee);
    }
    return false;
  };
  bool is_found = std::ranges::any_of(instructions, [&](const ir::Instruction* each) { return passes(*each); });
  while (!is_found && !ahead.empty()) {
    const ir::Function* const function = ahead.back();
    ahead.pop_back();
    is_found = std::ranges::any_of(function->body, passes);
  }
  return is_found;
}

bool ValueFlow::is_quiet(const Instructions& instructions) const {
  return !any_runs(instructions, [&](const ir::Instruction& instruction) {
    return instruction.has(Effect::kStore, Effect::kAsync, Effect::kTrap) && !is_private(instruction);
  });
}

}  // namespace ptxrun::sanitize
