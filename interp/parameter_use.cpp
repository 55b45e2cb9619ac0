// A type is reported only if the instructions that the value is copied to, or from, agree on it, or on one float type.
// A register that is written twice may hold other values too, so the search does not trust it.
#include "interp/parameter_use.h"

#include <algorithm>
#include <set>

namespace ptxrun {
namespace {

using isa::Type;

/// A register or a .param variable.
using Holder = const void*;

Holder holder_of(const ir::Value& value) {
  return value.variable != nullptr ? static_cast<Holder>(value.variable) : value.reg;
}

Holder holder_of(const ir::Parameter& parameter) {
  return parameter.registers.empty() ? static_cast<Holder>(parameter.variable) : parameter.registers.front();
}

/// Whether it is a plain load or store of one thread, whose type says only how many bits to move.
bool only_moves_bits(const ir::Instruction& instruction) {
  return instruction.has(Effect::kLoad) != instruction.has(Effect::kStore) &&
         !instruction.has(Effect::kWarp, Effect::kAsync, Effect::kMbarrier) &&
         std::ranges::count(instruction.operands, isa::Space::kOpaque, &ir::Operand::space) == 0;
}

/// Where values of one size are copied, in a function and all that it calls, and the types that they have there.
class CopyGraph {
 public:
  CopyGraph(const ir::Program& program, const ir::Function& function, uint64_t size, bool goes_backward)
      : program_(program), size_(size), goes_backward_(goes_backward), functions_{&function} {
    // NOLINTNEXTLINE(modernize-loop-convert): calls add to the list.
    for (size_t i = 0; i < functions_.size(); ++i) {
      for (const ir::Instruction& instruction : functions_[i]->body) add(instruction);
    }
  }

  std::set<Type> types_reached_from(Holder start) {
    std::set<Type> types;
    std::set<Holder> seen = {start};
    for (std::vector<Holder> pending = {start}; !pending.empty();) {
      const Node& node = nodes_[pending.back()];
      pending.pop_back();
      // A register that is written again may be read for another value.
      if (!goes_backward_ && node.writes > 1) continue;
      // A result that is written with several types may have held other values on the way.
      if (node.writes > 1 && std::ranges::adjacent_find(node.types, std::not_equal_to()) != node.types.end()) return {};
      types.insert(node.types.begin(), node.types.end());
      std::ranges::copy_if(node.next, std::back_inserter(pending),
                           [&](Holder each) { return seen.insert(each).second; });
    }
    return types;
  }

 private:
  struct Node {
    std::vector<Holder> next;
    std::vector<Type> types;
    uint32_t writes = 0;
  };

  void add(const ir::Instruction& instruction) {
    ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
      if (is_written && value.reg != nullptr) ++nodes_[value.reg].writes;
    });
    if (instruction.has(Effect::kCall)) return add_call(instruction);
    const bool is_transfer = only_moves_bits(instruction);
    const bool is_copy = instruction.is(Opcode::kMov, Opcode::kSelp) ||
                         (is_transfer && instruction.mnemonic->space() == isa::Space::kParam);
    for (const ir::Operand& operand : instruction.operands) {
      // Compilers move any bits as integers.
      if ((is_copy || is_transfer) && !isa::is_float(operand.type) && !is_global_address(operand)) continue;
      add_types(operand, is_copy);
    }
    if (!is_copy || isa::bytes_of(instruction.mnemonic->type()) != size_) return;
    const ir::Operand& to = instruction.operands.front();
    for (const ir::Operand& from : std::span(instruction.operands).subspan(1, instruction.is(Opcode::kSelp) ? 2 : 1)) {
      if (is_whole(to) && is_whole(from)) add_copy(holder_of(from.values.front()), holder_of(to.values.front()));
    }
  }

  static bool is_global_address(const ir::Operand& operand) {
    return operand.form->kind == isa::OperandForm::Kind::kAddress && operand.space != isa::Space::kParam;
  }

  bool is_whole(const ir::Operand& operand) const {
    if (operand.values.size() != 1) return false;
    const ir::Variable* const variable = operand.values.front().variable;
    const bool is_address = operand.form->kind == isa::OperandForm::Kind::kAddress;
    return variable != nullptr ? is_address && variable->size == size_ : !is_address;
  }

  void add_types(const ir::Operand& operand, bool is_copy) {
    if (operand.is_destination() != goes_backward_ || !operand.present()) return;
    if (operand.form->kind == isa::OperandForm::Kind::kAddress) {
      if (!is_copy)
        nodes_[operand.values.front().reg].types.push_back(isa::type_with(isa::TypeKind::kUnsigned, bits()));
      return;
    }
    if (isa::is_bits(operand.type) || isa::bits_of(operand.type) != bits()) return;
    const Type type = isa::is_integer(operand.type) ? isa::type_with(isa::TypeKind::kUnsigned, bits()) : operand.type;
    for (const ir::Value& value : operand.values) nodes_[value.reg].types.push_back(type);
  }

  void add_call(const ir::Instruction& call) {
    if (call.callee() == nullptr) return;
    const ir::Function& callee = program_.definition(*call.callee());
    if (std::ranges::count(functions_, &callee) == 0) functions_.push_back(&callee);
    const size_t callee_index = call.callee_index();
    for (size_t i = 0; i < call.operands.size(); ++i) {
      if (i == callee_index || call.operands[i].values.size() != 1) continue;
      const Holder actual = holder_of(call.operands[i].values.front());
      if (i < callee_index) add_copy(holder_of(callee.signature.results[i]), actual);
      if (i > callee_index) add_copy(actual, holder_of(callee.signature.inputs[i - callee_index - 1]));
    }
  }

  void add_copy(Holder from, Holder to) {
    if (from != nullptr && to != nullptr) nodes_[goes_backward_ ? to : from].next.push_back(goes_backward_ ? from : to);
  }

  uint32_t bits() const { return static_cast<uint32_t>(8 * size_); }

  const ir::Program& program_;
  uint64_t size_;
  bool goes_backward_;
  std::vector<const ir::Function*> functions_;
  std::unordered_map<Holder, Node> nodes_;
};

}  // namespace

std::optional<Type> type_in_use(const ir::Program& program, const ir::Function& function,
                                const ir::Parameter& parameter, bool is_result) {
  const bool has_scalar_size = parameter.size == 2 || parameter.size == 4 || parameter.size == 8;
  if (!has_scalar_size || parameter.components > 1 || holder_of(parameter) == nullptr) return std::nullopt;
  std::set<Type> types =
      CopyGraph(program, function, parameter.size, is_result).types_reached_from(holder_of(parameter));
  // Mathematical functions also take floats apart with integer instructions.
  if (types.size() > 1) std::erase_if(types, isa::is_integer);
  return types.size() == 1 ? std::optional(*types.begin()) : std::nullopt;
}

}  // namespace ptxrun
