#include "debug/inspect/variable_locations.h"

#include <algorithm>
#include <set>

namespace ptxrun::debug {
namespace {

using dwarf::Piece;

template <class Named>
const Named* find_named(const std::deque<Named>& all, std::string_view name) {
  const auto found = std::ranges::find(all, name, &Named::name);
  return found != all.end() ? &*found : nullptr;
}

const ir::Variable* variable_named(std::string_view name, const ir::Module& module, const ir::Function* function) {
  const ir::Variable* found = function != nullptr ? find_named(function->variables, name) : nullptr;
  if (found == nullptr) found = find_named(module.variables, name);
  // A shared variable that only one kernel uses is declared in that kernel.
  for (auto other = module.functions.begin(); found == nullptr && other != module.functions.end(); ++other)
    found = find_named(other->variables, name);
  return found;
}

/// The one instruction for which `matches(value, is_written)` holds of some value.
const ir::Instruction* only_instruction(const ir::Function& function, const auto& matches) {
  const ir::Instruction* only = nullptr;
  bool has_several = false;
  for (const ir::Instruction& instruction : function.body) {
    ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
      if (!matches(value, is_written)) return;
      has_several |= only != nullptr && only != &instruction;
      only = &instruction;
    });
  }
  return has_several || only == nullptr || only->guard ? nullptr : only;
}

/// The source of a `mov` or an `ld` that has one scalar on each side.
const ir::Value* single_source(const ir::Instruction* instruction, Opcode opcode) {
  if (instruction == nullptr || !instruction->is(opcode) || instruction->guard) return nullptr;
  const std::vector<ir::Operand>& operands = instruction->operands;
  return operands[0].values.size() == 1 && operands[1].values.size() == 1 ? &operands[1].values.front() : nullptr;
}

bool names_register(const BoundLocation& location, const ir::Register* reg) {
  return std::ranges::count(location, reg, &BoundPiece::reg) != 0;
}

bool needs_registers(const BoundLocation& location) {
  return std::ranges::any_of(location, [](const BoundPiece& piece) { return piece.reg != nullptr; });
}

}  // namespace

VariableLocations::VariableLocations(const dwarf::SourceVariable& variable, const ir::Module& module,
                                     const ir::Function* function)
    : function_(function) {
  for (const auto& [begin, end, pieces] : variable.locations) {
    BoundLocation location;
    for (const Piece& piece : pieces) location.push_back(bound(piece, module));
    if (begin < end) ranges_.push_back({begin, end, index_of(location)});
  }
  std::ranges::stable_sort(ranges_, {}, &Range::begin);
  if (function == nullptr || variable.parameter_count == 0) return;
  follow_loaded_parameter();
  add_passed_parameter(variable);
}

BoundPiece VariableLocations::bound(const Piece& piece, const ir::Module& module) const {
  BoundPiece made{piece};
  if (piece.kind == Piece::Kind::kAtSymbol) made.variable = variable_named(piece.name, module, function_);
  if (function_ != nullptr && (piece.kind == Piece::Kind::kRegister || piece.kind == Piece::Kind::kAtRegister))
    made.reg = find_named(function_->registers, piece.name);
  if (piece.kind != Piece::Kind::kConstant && made.variable == nullptr && made.reg == nullptr)
    made.kind = Piece::Kind::kLost;
  if (made.kind != Piece::Kind::kAtRegister) return made;
  // The DWARF does not say that the address of a structure that is passed by value is one in parameter space.
  const auto writes = [&](const ir::Value& value, bool is_written) { return is_written && value.reg == made.reg; };
  const ir::Value* const address = single_source(only_instruction(*function_, writes), Opcode::kMov);
  if (address != nullptr && address->variable != nullptr && address->reg == nullptr) {
    made.kind = Piece::Kind::kAtSymbol;
    made.offset += address->bits;
    made.variable = address->variable;
    made.reg = nullptr;
  }
  return made;
}

uint32_t VariableLocations::index_of(const BoundLocation& location) {
  const auto index = static_cast<uint32_t>(std::ranges::find(locations_, location) - locations_.begin());
  if (index == locations_.size()) locations_.push_back(location);
  return index;
}

uint64_t VariableLocations::offset_of(const ir::Instruction& instruction) const {
  return static_cast<uint64_t>(instruction.text.data() - function_->module->source->text().data());
}

/// nvcc says that a kernel's parameter stays in parameter space, but a thread uses its own copy. That is the one to
/// set.
void VariableLocations::follow_loaded_parameter() {
  if (ranges_.size() != 1 || locations_.front().size() != 1) return;
  const BoundPiece piece = locations_.front().front();
  if (piece.variable == nullptr || piece.variable->role != ir::Variable::Role::kKernelInput ||
      piece.variable->is_array || piece.indirect_offset)
    return;
  const auto uses_it = [&](const ir::Value& value, bool /*is_written*/) { return value.variable == piece.variable; };
  const ir::Instruction* const load = only_instruction(*function_, uses_it);
  if (single_source(load, Opcode::kLd) == nullptr || isa::bytes_of(load->operands[0].type) != piece.variable->size ||
      std::any_of(function_->body.data(), load, std::mem_fn(&ir::Instruction::transfers_control)))
    return;
  const ir::Register* const reg = load->operands[0].values.front().reg;
  const auto writes = [&](const ir::Value& value, bool is_written) { return is_written && value.reg == reg; };
  if (reg == nullptr || only_instruction(*function_, writes) != load) return;
  const Range whole = ranges_.front();
  ranges_.front().end = offset_of(*load) + 1;
  ranges_.push_back({offset_of(*load) + 1, whole.end, index_of({{{Piece::Kind::kRegister, reg->name}, reg}})});
}

/// Until the prologue has put a parameter in its place, it is where it was passed. Compilers give the prologue no
/// column.
void VariableLocations::add_passed_parameter(const dwarf::SourceVariable& variable) {
  const std::vector<ir::Instruction>& body = function_->body;
  while (prologue_length_ < body.size() && body[prologue_length_].source_line == body.front().source_line &&
         body.front().source_line.column == 0 && !body[prologue_length_].transfers_control())
    ++prologue_length_;
  const std::vector<ir::Parameter>& inputs = function_->signature.inputs;
  if (inputs.size() != variable.parameter_count) return;
  const ir::Parameter& passed = inputs[variable.position];
  const bool is_record = variable.type->underlying().kind == dwarf::SourceType::Kind::kRecord;
  if (passed.variable != nullptr && passed.size >= variable.type->size && passed.is_array == is_record)
    in_prologue_ = index_of({{{Piece::Kind::kAtSymbol}, nullptr, passed.variable}});
}

const BoundLocation* VariableLocations::at(const ir::Instruction* instruction) const {
  const bool is_fixed =
      ranges_.size() == 1 && ranges_.front().end == UINT64_MAX && !needs_registers(locations_.front());
  if (function_ == nullptr || instruction == nullptr) return is_fixed ? &locations_.front() : nullptr;
  const auto index = static_cast<size_t>(instruction - function_->body.data());
  if (is_fixed && index >= prologue_length_) return &locations_.front();
  if (chosen_.empty()) analyze();
  std::optional<uint32_t> chosen = chosen_[index];
  if (index < prologue_length_ && !(chosen && needs_registers(locations_[*chosen]))) chosen = in_prologue_;
  return chosen ? &locations_[*chosen] : nullptr;
}

bool VariableLocations::uses(const ir::Register& reg) const {
  return std::ranges::any_of(locations_, [&](const BoundLocation& location) {
    return location.size() == 1 && location.front().kind == Piece::Kind::kRegister && location.front().reg == &reg;
  });
}

void VariableLocations::analyze() const {
  const std::vector<ir::Instruction>& body = function_->body;
  const ir::ControlFlow flow = ir::build_control_flow(*function_);
  find_assignments(flow);
  chosen_.resize(body.size());
  std::vector<std::optional<Holders>> on_entry(flow.blocks.size());
  on_entry.front().emplace();
  if (const auto first = stated_at(body.front()); first && !needs_registers(locations_[*first]))
    on_entry.front() = Holders{*first};
  for (std::set<uint32_t> pending = {0}; !pending.empty();) {
    const uint32_t number = pending.extract(pending.begin()).value();
    const ir::BasicBlock& block = flow.blocks[number];
    Holders holders = *on_entry[number];
    for (size_t i = block.begin; i < block.end; ++i) {
      if (const auto found = assigned_before_.find(i); found != assigned_before_.end()) holders = found->second;
      const std::optional<uint32_t> stated = stated_at(body[i]);
      chosen_[i] = holders.empty()                                       ? std::nullopt
                   : stated && std::ranges::count(holders, *stated) != 0 ? stated
                                                                         : holders.back();
      pass(body[i], holders);
      if (const auto found = assigned_after_.find(i); found != assigned_after_.end()) holders = found->second;
    }
    for (const uint32_t next : block.successors) {
      std::optional<Holders>& known = on_entry[next];
      const auto is_gone = [&](uint32_t location) { return std::ranges::count(holders, location) == 0; };
      if (!known || std::erase_if(*known, is_gone) != 0) pending.insert(next);
      if (!known) known = holders;
    }
  }
}

void VariableLocations::find_assignments(const ir::ControlFlow& flow) const {
  const std::vector<ir::Instruction>& body = function_->body;
  const char* const text = function_->module->source->text().data();
  std::map<size_t, uint64_t> joins;  // The offset of the last label that is jumped to, by instruction.
  for (const ir::BasicBlock& block : flow.blocks) {
    if (block.begin == block.end) continue;
    for (const ir::Operand& operand : body[block.end - 1].operands) {
      for (const uint32_t number : operand.labels) {
        const ir::Label& label = function_->labels[number];
        joins[label.position] = std::max(joins[label.position], static_cast<uint64_t>(label.name.data() - text));
      }
    }
  }
  const auto assign = [&](uint64_t offset, const Holders& holders) {
    const auto next = std::ranges::lower_bound(body, offset, {}, [&](const auto& each) { return offset_of(each); });
    const auto index = static_cast<size_t>(next - body.begin());
    if (index == 0) return;
    // What comes before the label is only on the path that runs into it.
    const bool ends_block = joins.contains(index) && offset < joins[index] && !body[index - 1].transfers_control();
    (ends_block ? assigned_after_[index - 1] : assigned_before_[index]) = holders;
  };
  for (size_t i = 0; i < ranges_.size(); ++i) {
    assign(ranges_[i].begin, {ranges_[i].location});
    if (i + 1 == ranges_.size() || ranges_[i + 1].begin > ranges_[i].end) assign(ranges_[i].end, {});
  }
}

std::optional<uint32_t> VariableLocations::stated_at(const ir::Instruction& instruction) const {
  const auto later = std::ranges::upper_bound(ranges_, offset_of(instruction), {}, &Range::begin);
  if (later == ranges_.begin() || later[-1].end <= offset_of(instruction)) return std::nullopt;
  return later[-1].location;
}

void VariableLocations::pass(const ir::Instruction& instruction, Holders& holders) const {
  const auto is_just = [&](uint32_t location, const ir::Register* reg) {
    return reg != nullptr && locations_[location].size() == 1 && locations_[location].front().reg == reg;
  };
  ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
    if (!is_written || value.reg == nullptr) return;
    const ir::Value* const copied = single_source(&instruction, Opcode::kMov);
    const bool is_copy = copied != nullptr && std::ranges::any_of(holders, [&](uint32_t each) {
                           return is_just(each, copied->reg) && locations_[each].front().kind == Piece::Kind::kRegister;
                         });
    const std::optional<uint32_t> stated = stated_at(instruction);
    std::erase_if(holders, [&](uint32_t each) { return names_register(locations_[each], value.reg); });
    if (stated && is_just(*stated, value.reg)) {
      if (!is_copy) holders.clear();
      holders.push_back(*stated);
      return;
    }
    // Where paths join, each has first copied the value to a register that they share.
    for (uint32_t each = 0; is_copy && each < locations_.size(); ++each) {
      if (is_just(each, value.reg) && locations_[each].front().kind == Piece::Kind::kRegister) holders.push_back(each);
    }
  });
}

}  // namespace ptxrun::debug
