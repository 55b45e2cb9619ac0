#include "dropin/capture/kernel_needs.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace ptxrun::capture {
namespace {

/// Whether it is one thread's load, store or atomic operation on elements that may lie in global memory.
bool accesses_global_elements(const ir::Instruction& instruction) {
  using enum Effect;
  const auto is_global = [](const ir::Operand& operand) {
    return operand.form->kind == isa::OperandForm::Kind::kAddress &&
           (operand.space == isa::Space::kGlobal || operand.space == isa::Space::kGeneric);
  };
  return (instruction.has(kLoad) != instruction.has(kStore) || instruction.has(kAtomic)) &&
         !instruction.has(kWarp, kAsync, kMbarrier) && instruction.mnemonic->types().size() == 1 &&
         std::ranges::any_of(instruction.operands, is_global);
}

/// A compiler may load two halves of a pointer as a vector, and pack them later.
bool may_load_pointer(const ir::Instruction& instruction) {
  const ir::Operand* const result = instruction.operand("d");
  if (result == nullptr) return false;
  if (instruction.is(Opcode::kMov))
    return result->type == isa::Type::kB64 && instruction.operands.back().values.size() > 1;
  return instruction.has(Effect::kLoad) && !instruction.has(Modifier::kParam) && isa::bits_of(result->type) >= 64 &&
         !isa::is_float(result->type);
}

/// The type of number that each register is computed with, where that is as wide as the register.
std::map<const ir::Register*, isa::Type> number_types_in(const ir::Function& function) {
  std::map<const ir::Register*, isa::Type> types;
  for (const ir::Instruction& instruction : function.body) {
    for (const ir::Operand& operand : instruction.operands) {
      if (instruction.is_call() || instruction.is(Opcode::kMov) || isa::is_bits(operand.type)) continue;
      for (const ir::Value& value : operand.values) {
        if (value.reg != nullptr && operand.form->kind != isa::OperandForm::Kind::kAddress &&
            isa::bits_of(value.reg->type) == isa::bits_of(operand.type))
          types.emplace(value.reg, operand.type);
      }
    }
  }
  return types;
}

/// Visits each function and variable that a kernel can reach, once.
class NeedsFinder {
 public:
  NeedsFinder(const ir::Program& program, KernelNeeds& needs) : program_(program), needs_(needs) {}

  void follow(const ir::Function& kernel) {
    add(kernel);
    while (!unread_.empty()) {
      const ir::Function* const function = unread_.back();
      unread_.pop_back();
      for (const ir::Instruction& instruction : function->body) read(instruction);
      read_element_types(*function);
    }
    if (types_.size() == 1) needs_.element = *types_.begin();
    if (uses_.size() == 1 && isa::is_float(*uses_.begin()) &&
        std::ranges::all_of(types_, [&](isa::Type each) { return isa::bits_of(each) == isa::bits_of(*uses_.begin()); }))
      needs_.element = *uses_.begin();
  }

 private:
  /// LLVM loads and stores floats as bits, so only the arithmetic on those registers tells what they are.
  void read_element_types(const ir::Function& function) {
    const auto number_types = number_types_in(function);
    for (const ir::Instruction& instruction : function.body) {
      if (!accesses_global_elements(instruction)) continue;
      types_.insert(instruction.mnemonic->type());
      for (const ir::Operand& operand : instruction.operands) {
        if (operand.form->kind == isa::OperandForm::Kind::kAddress) continue;
        for (const ir::Value& value : operand.values) {
          if (const auto found = number_types.find(value.reg); found != number_types.end()) uses_.insert(found->second);
        }
      }
    }
  }

  void add(const ir::Function& declared) {
    const ir::Function& function = program_.definition(declared);
    if (seen_.insert(&function).second) unread_.push_back(&function);
    if (function.is_defined) return;
    needs_.calls_printf |= ir::system_call_named(function.name) == ir::SystemCall::kPrintf;
    needs_.calls_malloc |= ir::system_call_named(function.name) == ir::SystemCall::kMalloc;
    needs_.calls_free |= ir::system_call_named(function.name) == ir::SystemCall::kFree;
    needs_.calls_device_runtime |= ir::system_call_named(function.name) == ir::SystemCall::kDeviceRuntime;
  }

  void add(const ir::Variable& declared) {
    const ir::Variable& variable = program_.definition(declared);
    const bool outlives_launches = variable.space == isa::Space::kGlobal || variable.space == isa::Space::kConst ||
                                   (variable.space == isa::Space::kOpaque && variable.module_scope);
    if (!outlives_launches || !seen_.insert(&variable).second) return;
    needs_.variables.push_back(&variable);
    for (const ir::Relocation& relocation : variable.relocations) {
      if (relocation.variable != nullptr) add(*relocation.variable);
    }
    needs_.uses_function_addresses |= holds_function_addresses(variable);
  }

  void read(const ir::Instruction& instruction) {
    bool names_function = false;
    ir::for_each_value(instruction, [&](const ir::Value& value, bool /*is_written*/) {
      if (value.variable != nullptr) add(*value.variable);
      if (value.function != nullptr) add(*value.function);
      names_function |= value.function != nullptr;
      needs_.reads_grid_id |= value.special != nullptr && value.special == isa::special_register_named("%gridid");
    });
    needs_.uses_function_addresses |= names_function != instruction.is_call();
    if (instruction.mnemonic->family() == Family::kTexture) needs_.texture_uses.push_back(&instruction);
    needs_.uses_multimem |= instruction.mnemonic->family() == Family::kMultimem;
    needs_.uses_tensor_maps |= uses_tensor_map(instruction);
    needs_.may_follow_pointers |= may_load_pointer(instruction) || uses_tensor_map(instruction);
    if (!instruction.is_call() || names_function || std::exchange(needs_.calls_indirectly, true)) return;
    for (const ir::Function* function : program_.address_taken()) add(*function);
  }

  const ir::Program& program_;
  KernelNeeds& needs_;
  std::set<const void*> seen_;
  std::vector<const ir::Function*> unread_;
  std::set<isa::Type> types_;
  std::set<isa::Type> uses_;
};

}  // namespace

bool holds_function_addresses(const ir::Variable& variable) {
  return std::ranges::any_of(variable.relocations, [](const ir::Relocation& each) { return each.function != nullptr; });
}

bool uses_tensor_map(const ir::Instruction& instruction) {
  return instruction.mnemonic->family() == Family::kTensorCopy;
}

KernelNeeds::KernelNeeds(const ir::Program& program, const ir::Function& kernel) {
  NeedsFinder(program, *this).follow(kernel);
}

}  // namespace ptxrun::capture
