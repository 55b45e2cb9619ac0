#include "interp/sanitize/provenance/flows.h"

#include <unordered_set>

#include "interp/machine/image.h"
#include "interp/sanitize/provenance/depot.h"

namespace ptxrun::sanitize::provenance {
namespace {

using Time = Flow::Time;
using ValueKind = ir::Value::Kind;

/// No alignment or swizzle reaches above these bits of an address.
constexpr uint64_t kAlignmentBits = 0xFFF;
/// A mask that keeps these keeps a place in shared memory, though it may change the block.
constexpr uint64_t kPlaceBits = 0xFF'F000;

bool is_address(const ir::Operand& operand) {
  return operand.form->kind == isa::OperandForm::Kind::kAddress && operand.present();
}

bool is_wide_integer(isa::Type type) {
  return (isa::is_integer(type) || isa::is_bits(type)) && isa::bits_of(type) >= 32;
}

bool is_function_parameter(const ir::Variable* variable) {
  return variable != nullptr && variable->space == isa::Space::kParam &&
         variable->role != ir::Variable::Role::kKernelInput;
}

class FlowFinder {
 public:
  FlowFinder(const machine::Kernel& kernel, const Objects& objects, Flows& flows)
      : kernel_(kernel), objects_(objects), flows_(flows) {
    for (const machine::Code& code : kernel.functions) {
      first_registers_.push_back(static_cast<Node>(flows.owners.size()));
      flows.owners.resize(flows.owners.size() + code.function->registers.size(), &code);
      depots_.push_back(Depot::of(*code.function));
    }
    for (const machine::Site& site : kernel.sites) note_exposed_parameters(*site.instruction);
    for (const machine::Site& site : kernel.sites) {
      site_ = &site;
      if (!site.instruction->is_call()) add_instruction(*site.instruction);
    }
    // Only now is it known which parts of each parameter are read and written.
    for (const machine::Site& site : kernel.sites) {
      site_ = &site;
      if (site.instruction->is_call()) add_call(*site.instruction);
    }
  }

 private:
  /// The scalars in an argument or a result, by offset and size.
  using Parts = std::map<std::pair<uint64_t, uint32_t>, Node>;

  /// A parameter that is reached through its address is memory like any other.
  void note_exposed_parameters(const ir::Instruction& instruction) {
    if (instruction.is_call()) return;
    for (const ir::Operand& operand : instruction.operands) {
      for (const ir::Value& value : operand.values) {
        if (is_function_parameter(value.variable) && (!is_address(operand) || value.reg != nullptr))
          exposed_.insert(value.variable);
      }
    }
  }

  Node new_node() {
    flows_.owners.push_back(site_->code);
    return static_cast<Node>(flows_.owners.size() - 1);
  }

  Node node_of(const ir::Register& reg, const machine::Code& code) const {
    if (reg.type == isa::Type::kPred || isa::is_float(reg.type)) return kNumber;
    return reg.module_scope ? kMixed : first_registers_[code.number] + reg.index;
  }

  Node node_of(const ir::Value& value) {
    const Node reg = value.reg != nullptr ? node_of(*value.reg, *site_->code) : kNumber;
    if (value.variable == nullptr) return reg;
    const Origin origin = objects_.of(*value.variable);
    if (origin == kNoObject) return flows_.unknown;
    return reg == kNumber ? origin : step(Rule::kAdd, origin, step(Rule::kScramble, reg));
  }

  void add(Flow flow) {
    flow.site = site_;
    if (flows_.owners[flow.to] != nullptr || flow.to == flows_.memory) flows_.all.push_back(flow);
  }

  Node step(Rule rule, Node a, Node b = kNumber) {
    const Node to = new_node();
    add({rule, to, a, b});
    return to;
  }

  void add_instruction(const ir::Instruction& instruction) {
    note_addresses(instruction);
    if (const Origin made = objects_.made_by(*site_)) return add({Rule::kCopy, operand(0), made});
    if (instruction.is(Opcode::kLd, Opcode::kSt)) return add_load_or_store(instruction);
    if (instruction.is(Opcode::kShfl)) {
      const ir::Value& source = instruction.operands[1].values.front();
      return add({Rule::kShuffle, operand(0), operand(1), kNumber, Time::kAfter, &source});
    }
    if (!instruction.effects().is_pure(Effect::kCarryIn, Effect::kCarryOut))
      return give_results(flows_.unknown, Time::kAfter);
    if (add_address_arithmetic(instruction)) return;
    Node inputs = kNumber;
    ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
      const Node input = is_written ? kNumber : node_of(value);
      if (input != kNumber && has_followed_result(instruction)) inputs = step(Rule::kScramble, inputs, input);
    });
    give_results(inputs, Time::kBefore);
  }

  bool has_followed_result(const ir::Instruction& instruction) {
    return instruction.operands.front().is_destination() && operand(0) != kNumber;
  }

  void give_results(Node from, Time time) {
    ir::for_each_value(*site_->instruction, [&](const ir::Value& value, bool is_written) {
      if (is_written && value.reg != nullptr)
        add({Rule::kCopy, node_of(*value.reg, *site_->code), from, kNumber, time});
    });
  }

  Node operand(size_t index, size_t element = 0) {
    return node_of(site_->instruction->operands[index].values[element]);
  }

  /// False if the instruction is not one by which an address stays an address.
  bool add_address_arithmetic(const ir::Instruction& instruction) {
    const std::vector<isa::Type>& types = instruction.mnemonic->types();
    if (types.empty() || instruction.has(Modifier::kSat) || instruction.has(Effect::kCarryIn)) return false;
    const bool is_wide = std::ranges::all_of(types, is_wide_integer);
    if (!is_wide && !instruction.is(Opcode::kMadWide)) return false;
    const auto result = [&](Rule rule, Node a, Node b = kNumber, const ir::Value* value = nullptr) {
      add({rule, operand(0), a, b, Time::kBefore, value});
      return true;
    };
    switch (instruction.mnemonic->opcode()) {
      case Opcode::kMov: return add_move(instruction);
      case Opcode::kCvt:
      case Opcode::kCvta:
      case Opcode::kCvtaTo:
      case Opcode::kMapa: return result(Rule::kCopy, operand(1));
      case Opcode::kXor:
      case Opcode::kOr:
        // With such a mask, these negate a value or its lowest bits.
        if ((mask_of(instruction).value_or(0) & kPlaceBits) == kPlaceBits) return false;
        [[fallthrough]];
      case Opcode::kAdd: return result(Rule::kAdd, operand(1), operand(2));
      case Opcode::kSub: return result(Rule::kSubtract, operand(1), operand(2));
      case Opcode::kMadLo:
      case Opcode::kMadWide: return result(Rule::kAdd, step(Rule::kScramble, operand(1), operand(2)), operand(3));
      case Opcode::kSelp: return result(Rule::kSelect, operand(1), operand(2), &instruction.operands[3].values.front());
      case Opcode::kAnd: {
        const std::optional<uint64_t> mask = mask_of(instruction);
        if (mask && *mask <= kAlignmentBits) return result(Rule::kLowBits, kNumber);
        // The constant's node is 0.
        return mask && (*mask & kPlaceBits) == kPlaceBits && result(Rule::kRound, operand(1) + operand(2));
      }
      default: return false;
    }
  }

  static std::optional<uint64_t> mask_of(const ir::Instruction& instruction) {
    for (const size_t index : {1, 2}) {
      const ir::Value& value = instruction.operands[index].values.front();
      if (value.kind == ValueKind::kConstant) return value.bits;
    }
    return std::nullopt;
  }

  /// An address that is split in two goes with its low half.
  bool add_move(const ir::Instruction& move) {
    const size_t results = move.operands[0].values.size();
    const size_t inputs = move.operands[1].values.size();
    if (results * inputs > (move.mnemonic->type() == isa::Type::kB64 ? 2 : 1)) return false;
    add(inputs == 2 ? Flow{Rule::kAdd, operand(0), operand(1), step(Rule::kScramble, operand(1, 1))}
                    : Flow{Rule::kCopy, operand(0), operand(1)});
    if (results == 2) add({Rule::kCopy, operand(0, 1), kNumber});
    return true;
  }

  void add_load_or_store(const ir::Instruction& instruction) {
    const bool loads = instruction.is(Opcode::kLd);
    const ir::Operand& address = *instruction.operand("a");
    const ir::Value& base = address.values.front();
    const std::vector<ir::Value>& elements = instruction.operand(loads ? "d" : "b")->values;
    const uint32_t size = isa::bytes_of(instruction.mnemonic->type());
    const bool is_passed = is_function_parameter(base.variable) && !exposed_.contains(base.variable);
    const bool may_be_followed = address.space == isa::Space::kLocal || address.space == isa::Space::kShared ||
                                 address.space == isa::Space::kGeneric;
    const bool is_kernel_input = base.variable != nullptr && base.variable->role == ir::Variable::Role::kKernelInput;
    const Node pointer = size == sizeof(uint64_t) && may_be_followed ? node_of(base) : kNumber;
    for (uint32_t i = 0; i < elements.size(); ++i) {
      const Node element = node_of(elements[i]);
      if (!loads && !is_passed && element != kNumber) flows_.stored.push_back(element);
      if (is_passed) {
        const auto [part, is_new] = parameters_[base.variable].try_emplace({base.bits + uint64_t{i} * size, size});
        if (is_new) part->second = new_node();
        add(loads ? Flow{Rule::kCopy, element, part->second} : Flow{Rule::kCopy, part->second, element});
      } else if (pointer != kNumber) {
        add(loads ? Flow{Rule::kLoad, element, pointer, flows_.memory, Time::kAccess, nullptr, i * size}
                  : Flow{Rule::kStore, flows_.memory, pointer, element, Time::kAccess, &elements[i], i * size});
      } else if (loads) {
        add({Rule::kCopy, element, is_kernel_input ? kNumber : flows_.unknown, kNumber, Time::kAfter});
      }
    }
  }

  void note_addresses(const ir::Instruction& instruction) {
    const auto count = std::ranges::count_if(instruction.operands, is_address);
    if (count == 0) return;
    const auto node = [&](const ir::Operand* address) {
      const bool is_checked = address != nullptr && is_address(*address) && address->space != isa::Space::kTensor &&
                              address->space != isa::Space::kGlobal &&
                              !is_surely_inside(instruction, address->values.front());
      return is_checked ? node_of(address->values.front()) : kNumber;
    };
    Addresses& addresses = flows_.addresses[site_->number];
    if (count == 1) {
      addresses.accessed = node(&*std::ranges::find_if(instruction.operands, is_address));
      return;
    }
    const ir::Operand* const to = instruction.operand("to");
    addresses.to = node(to != nullptr ? to : instruction.operand("a"));
    addresses.from = node(instruction.operand("from"));
    addresses.mbarrier = node(instruction.operand("barrier"));
  }

  bool is_surely_inside(const ir::Instruction& instruction, const ir::Value& address) const {
    if (!instruction.is(Opcode::kLd, Opcode::kSt)) return false;
    const ir::Variable* const variable = Depot::is_pointer(address) ? depots_[site_->code->number]
                                         : address.reg == nullptr   ? address.variable
                                                                    : nullptr;
    const uint64_t size = instruction.operand(instruction.is(Opcode::kLd) ? "d" : "b")->values.size() *
                          isa::bytes_of(instruction.mnemonic->type());
    return variable != nullptr && size <= variable->size && address.bits <= variable->size - size;
  }

  Parts parts_of(const ir::Variable* variable) const {
    const auto found = parameters_.find(variable);
    return found != parameters_.end() ? found->second : Parts();
  }

  Parts parts_of(const ir::Operand& actual) {
    if (is_function_parameter(actual.values.front().variable)) return parts_of(actual.values.front().variable);
    Parts parts;
    const uint32_t size = isa::bytes_of(actual.type);
    for (size_t i = 0; i < actual.values.size(); ++i) parts[{i * size, size}] = node_of(actual.values[i]);
    return parts;
  }

  Parts parts_of(const ir::Parameter& formal, const machine::Code& callee) const {
    Parts parts = parts_of(formal.variable);
    const uint32_t size = isa::bytes_of(formal.type);
    for (size_t i = 0; i < formal.registers.size(); ++i)
      parts[{i * size, size}] = node_of(*formal.registers[i], callee);
    return parts;
  }

  void pass(const Parts& from, const Parts& to, Time time, const machine::Code* callee) {
    for (const auto& [place, node] : to) {
      const auto source = from.find(place);
      add({Rule::kCopy, node, source != from.end() ? source->second : flows_.unknown, kNumber, time, nullptr, 0,
           nullptr, callee});
    }
  }

  void add_call(const ir::Instruction& call) {
    const std::span results = std::span(call.operands).first(call.callee_index());
    const std::span inputs = std::span(call.operands).subspan(call.callee_index() + 1);
    const auto add_callee = [&](const machine::Code& callee) {
      const ir::Signature& signature = callee.function->signature;
      if (signature.results.size() != results.size() || signature.inputs.size() < inputs.size()) return;
      for (size_t i = 0; i < inputs.size(); ++i)
        pass(parts_of(inputs[i]), parts_of(signature.inputs[i], callee), Time::kCall, &callee);
      for (size_t i = 0; i < results.size(); ++i)
        pass(parts_of(signature.results[i], callee), parts_of(results[i]), Time::kReturn, &callee);
    };
    const ir::Function* const direct =
        call.callee() != nullptr ? &kernel_.image->program().definition(*call.callee()) : nullptr;
    if (direct != nullptr && !direct->is_defined) {
      for (const ir::Operand& result : results) pass({}, parts_of(result), Time::kAfter, nullptr);
    } else if (direct != nullptr) {
      add_callee(code_of(*direct));
    } else {
      for (const auto& [address, callee] : kernel_.by_address) add_callee(*callee);
    }
  }

  const machine::Code& code_of(const ir::Function& function) {
    if (codes_.empty()) {
      for (const machine::Code& code : kernel_.functions) codes_[code.function] = &code;
    }
    return *codes_.at(&function);
  }

  const machine::Kernel& kernel_;
  const Objects& objects_;
  Flows& flows_;
  const machine::Site* site_ = nullptr;
  // These two are by Code::number.
  std::vector<Node> first_registers_;
  std::vector<const ir::Variable*> depots_;
  std::unordered_map<const ir::Function*, const machine::Code*> codes_;
  std::unordered_set<const ir::Variable*> exposed_;
  std::unordered_map<const ir::Variable*, Parts> parameters_;
};

}  // namespace

Flows::Flows(const machine::Kernel& kernel, const Objects& objects)
    : unknown(static_cast<Node>(objects.end())),
      memory(unknown + 1),
      owners(memory + 1),
      addresses(kernel.sites.size()) {
  const FlowFinder finder(kernel, objects, *this);
}

}  // namespace ptxrun::sanitize::provenance
