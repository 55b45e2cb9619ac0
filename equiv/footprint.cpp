// A points-to analysis that ignores the context of calls, and follows the order of instructions only from one label to
// the next. Any 64-bit value in a parameter may be a pointer, and proves to be one if memory is accessed through it.
#include "equiv/footprint.h"

#include "equiv/code_survey.h"
#include "interp/parameter_use.h"

namespace ptxrun::equiv {
namespace {

using isa::Space;

/// What an address may point into. The more likely a kind is to be the base of a sum, the later it comes.
struct Target {
  enum class Kind : uint8_t { kUnknown, kPerhapsRegion, kRegion, kOtherVariable, kGlobalVariable };

  Kind kind = Kind::kUnknown;
  Path path = {};

  auto operator<=>(const Target&) const = default;
  bool is_region() const { return !path.empty(); }
};

/// The targets of a value, each with its offset there if that is constant.
using Targets = std::map<Target, std::optional<int64_t>>;

/// A register, or an offset in a .param variable.
using Cell = std::pair<const void*, uint64_t>;
/// In place of an offset, for the value that a register has when it is passed as a parameter.
constexpr uint64_t kOnEntry = 1;

constexpr size_t kLongestPath = 4;
constexpr int64_t kFarthestOffset = 1 << 16;

Targets moved(Targets targets, std::optional<int64_t> distance) {
  for (auto& [target, offset] : targets) {
    const bool is_near = offset && distance && *distance > -kFarthestOffset && *distance < kFarthestOffset;
    offset = is_near ? std::optional(*offset + *distance) : std::nullopt;
  }
  return targets;
}

/// Returns whether `all` has changed.
bool join(Targets& all, const Targets& more) {
  bool has_changed = false;
  for (const auto& [target, offset] : more) {
    const auto [known, is_new] = all.emplace(target, offset);
    const bool conflicts = known->second && known->second != offset;
    if (conflicts) known->second = std::nullopt;
    has_changed |= is_new || conflicts;
  }
  return has_changed;
}

const ir::Operand* data_operand_of(const ir::Instruction& instruction) {
  if (instruction.is(Opcode::kLd, Opcode::kLdu)) return instruction.operand("d");
  return instruction.is(Opcode::kSt, Opcode::kAtom, Opcode::kRed) ? instruction.operand("b") : nullptr;
}

class PointsTo {
 public:
  PointsTo(const ir::Program& program, const ir::Function& function, std::span<const Passing> passing)
      : program_(program), function_(function), passing_(passing), reached_(functions_reached_from(program, function)) {
    const auto& [results, inputs] = function.signature;
    for (size_t i = 0; i < inputs.size(); ++i) add_parameter(inputs[i], {static_cast<int64_t>(i)}, false);
    for (size_t i = 0; i < results.size(); ++i) add_parameter(results[i], path_of_result(i), true);
    for (has_changed_ = true; std::exchange(has_changed_, false);) walk(false);
  }

  Footprint footprint() {
    walk(true);
    footprint_.writes_globals |= footprint_.writes_unknown && names_global_;
    return std::move(footprint_);
  }

 private:
  void walk(bool records) {
    for (const ir::Function* function : reached_) {
      latest_.clear();
      for (const ir::Parameter& input : function->signature.inputs) {
        for (const ir::Register* reg : input.registers) merge({reg, 0}, latest_[reg] = cells_[{reg, kOnEntry}]);
      }
      std::vector<bool> has_label(function->body.size() + 1);
      for (const ir::Label& label : function->labels) has_label[label.position] = true;
      for (size_t i = 0; i < function->body.size(); ++i) {
        if (has_label[i]) latest_.clear();
        if (records) record(function->body[i]);
        step(function->body[i]);
      }
    }
  }

  void step(const ir::Instruction& instruction) {
    computed_.clear();
    propagate(instruction);
    ir::for_each_value(instruction, [&](const ir::Value& value, bool is_written) {
      if (!is_written || value.reg == nullptr || isa::bits_of(value.reg->type) != 64) return;
      merge({value.reg, 0}, computed_[value.reg]);
      if (instruction.guard || instruction.is_call() || value.reg->module_scope) {
        latest_.erase(value.reg);
      } else {
        latest_[value.reg] = computed_[value.reg];
      }
    });
  }

  void add_parameter(const ir::Parameter& parameter, const Path& path, bool is_result) {
    if (parameter.variable != nullptr) parameters_[parameter.variable] = path;
    for (size_t i = 0; i < parameter.registers.size(); ++i) {
      const ir::Register* const reg = parameter.registers[i];
      const uint64_t offset = i * isa::bytes_of(reg->type);
      Footprint::Use& use = footprint_.regions[path];
      (is_result ? use.writes : use.reads).placed.push_back({offset, type_of(reg, reg->type, is_result)});
      if (!is_result && isa::bits_of(reg->type) == 64)
        merge({reg, kOnEntry}, pointer_at(path, static_cast<int64_t>(offset)));
    }
  }

  Targets pointer_at(Path path, std::optional<int64_t> offset) const {
    if (!offset || *offset < 0 || path.size() == kLongestPath || path.front() < 0) return {{{}, std::nullopt}};
    const Passing passing = path.size() == 1 ? passing_[static_cast<size_t>(path.front())] : Passing::kUnknown;
    if (passing == Passing::kNumber) return {};
    path.push_back(*offset);
    return {{{passing == Passing::kPointer ? Target::Kind::kRegion : Target::Kind::kPerhapsRegion, path}, 0}};
  }

  void merge(Cell cell, const Targets& targets) { has_changed_ |= join(cells_[cell], targets); }

  Targets targets_of(const ir::Value& value) {
    const auto addend = static_cast<int64_t>(value.bits);
    if (value.variable == nullptr && latest_.contains(value.reg)) return moved(latest_[value.reg], addend);
    if (value.variable == nullptr) return value.reg != nullptr ? moved(cells_[{value.reg, 0}], addend) : Targets();
    const bool is_global = value.variable->space == Space::kGlobal;
    names_global_ |= is_global;
    const auto own = parameters_.find(value.variable);
    if (own == parameters_.end())
      return {{{is_global ? Target::Kind::kGlobalVariable : Target::Kind::kOtherVariable}, std::nullopt}};
    return moved({{{Target::Kind::kRegion, own->second}, value.reg == nullptr ? std::optional(0) : std::nullopt}},
                 addend);
  }

  void propagate(const ir::Instruction& instruction) {
    if (instruction.is_call()) return propagate_call(instruction);
    if (const ir::Operand* const data = data_operand_of(instruction)) return propagate_transfer(instruction, *data);
    const std::vector<ir::Operand>& operands = instruction.operands;
    if (operands.empty() || !operands[0].is_destination() || operands[0].values.size() != 1) return;
    const ir::Register* const result = operands[0].values.front().reg;
    if (result == nullptr || isa::bits_of(result->type) != 64) return;
    const auto source = [&](size_t i) {
      return operands[i].values.size() == 1 ? targets_of(operands[i].values[0]) : Targets{{{}, std::nullopt}};
    };
    if (instruction.is(Opcode::kMov, Opcode::kCvta, Opcode::kCvtaTo, Opcode::kSelp)) {
      join(computed_[result], source(1));
      if (instruction.is(Opcode::kSelp)) join(computed_[result], source(2));
    } else if (instruction.is(Opcode::kAdd, Opcode::kSub, Opcode::kAnd, Opcode::kOr)) {
      const ir::Value& second = operands[2].values.front();
      const bool is_step = instruction.is(Opcode::kAdd, Opcode::kSub) && second.kind == ir::Value::Kind::kConstant;
      const auto step = static_cast<int64_t>(instruction.is(Opcode::kSub) ? -second.bits : second.bits);
      join(computed_[result], is_step ? moved(source(1), step) : moved(base_among(source(1), source(2)), std::nullopt));
    } else if (instruction.is(Opcode::kMadWide, Opcode::kMadLo)) {
      join(computed_[result], moved(source(3), std::nullopt));
    }
  }

  static Targets base_among(Targets first, Targets second) {
    const auto rank = [](const Targets& targets) {
      return targets.empty() ? -1 : static_cast<int>(targets.rbegin()->first.kind);
    };
    return std::move(rank(second) > rank(first) ? second : first);
  }

  void propagate_transfer(const ir::Instruction& instruction, const ir::Operand& data) {
    if (isa::bits_of(data.type) != 64) return;
    const ir::Value& address = instruction.operand("a")->values.front();
    const bool is_passed = address.variable != nullptr && address.variable->space == Space::kParam;
    for (size_t i = 0; i < data.values.size(); ++i) {
      const Cell slot{address.variable, address.bits + 8 * i};
      const ir::Register* const reg = data.values[i].reg;
      if (!data.is_destination() && is_passed) merge(slot, targets_of(data.values[i]));
      if (!data.is_destination() || reg == nullptr) continue;
      if (is_passed) join(computed_[reg], cells_[slot]);
      if (is_passed && !parameters_.contains(address.variable)) continue;
      for (const auto& [target, offset] : moved(targets_of(address), 8 * i))
        join(computed_[reg], target.is_region() ? pointer_at(target.path, offset) : Targets{{{}, std::nullopt}});
    }
  }

  void propagate_call(const ir::Instruction& call) {
    if (call.callee() == nullptr) return;
    const ir::Function& callee = program_.definition(*call.callee());
    if (!callee.is_defined) return;
    const size_t callee_index = call.callee_index();
    for (size_t i = 0; i < call.operands.size(); ++i) {
      if (i == callee_index || call.operands[i].values.size() != 1) continue;
      const bool is_result = i < callee_index;
      const ir::Parameter& parameter =
          is_result ? callee.signature.results[i] : callee.signature.inputs[i - callee_index - 1];
      const ir::Value& value = call.operands[i].values.front();
      const void* const actual = value.variable != nullptr ? static_cast<const void*>(value.variable) : value.reg;
      const void* const formal =
          parameter.registers.empty() ? static_cast<const void*>(parameter.variable) : parameter.registers.front();
      if (actual == nullptr) continue;
      for (uint64_t offset = 0; offset + 8 <= parameter.size; offset += 8) {
        if (is_result) {
          merge({actual, offset}, Targets(cells_[{formal, offset}]));
        } else {
          merge({formal, parameter.registers.empty() ? offset : kOnEntry},
                value.variable != nullptr ? Targets(cells_[{actual, offset}]) : targets_of(value));
        }
      }
    }
  }

  void record(const ir::Instruction& instruction) {
    for (const ir::Operand& operand : instruction.operands) {
      if (operand.form->kind == isa::OperandForm::Kind::kAddress && operand.present()) {
        record_access(instruction, operand);
        continue;
      }
      // A parameter whose address is taken, or that is passed on whole, may be used in any way.
      for (const ir::Value& value : operand.values) {
        const auto own = parameters_.find(value.variable);
        if (own == parameters_.end()) continue;
        Footprint::Use& use = footprint_.regions[own->second];
        (own->second.front() < 0 ? use.writes : use.reads).anywhere = Type::kB8;
      }
    }
  }

  void record_access(const ir::Instruction& instruction, const ir::Operand& address) {
    const bool may_be_global = address.space == Space::kGeneric || address.space == Space::kGlobal;
    const bool reads = instruction.has(Effect::kLoad);
    const bool writes = instruction.has(Effect::kStore);
    Targets targets = targets_of(address.values.front());
    if (targets.empty()) targets[{}] = std::nullopt;
    for (const auto& [target, offset] : targets) {
      if (may_be_global || address.space == Space::kOpaque) {
        footprint_.reads_unknown |= reads && may_be_global && target.kind == Target::Kind::kUnknown;
        footprint_.writes_unknown |= writes && may_be_global && target.kind == Target::Kind::kUnknown;
        footprint_.writes_globals |= writes && target.kind == Target::Kind::kGlobalVariable;
      }
      if (!target.is_region() || (target.path.size() > 1 && !may_be_global)) continue;
      Footprint::Use& use = footprint_.regions[target.path];
      if (reads) use.reads.add(accesses_of(instruction, offset));
      if (writes) use.writes.add(accesses_of(instruction, offset));
    }
  }

  Accesses accesses_of(const ir::Instruction& instruction, std::optional<int64_t> offset) {
    const ir::Operand* const data = data_operand_of(instruction);
    if (data == nullptr) return {{}, Type::kB8};
    const auto type_at = [&](size_t i) { return type_of(data->values[i].reg, data->type, !data->is_destination()); };
    if (!offset || *offset < 0) return {{}, type_at(0)};
    Accesses accesses;
    for (size_t i = 0; i < data->values.size(); ++i)
      accesses.placed.push_back({static_cast<uint64_t>(*offset) + i * isa::bytes_of(data->type), type_at(i)});
    return accesses;
  }

  /// The type of a value that `reg` receives, or if `is_computed` that it supplies. Compilers move any bits as unsigned
  /// integers, so those say nothing.
  Type type_of(const ir::Register* reg, Type moved_as, bool is_computed) const {
    if (!isa::is_bits(moved_as) && isa::kind_of(moved_as) != isa::TypeKind::kUnsigned) return moved_as;
    const uint32_t size = isa::bytes_of(moved_as);
    if (reg == nullptr) return bits_type(size);
    std::optional<Type> used = float_in_use(reg, size, is_computed);
    if (!used && size == sizeof(uint32_t)) used = halves_in(reg, is_computed);
    return used.value_or(bits_type(size));
  }

  std::optional<Type> float_in_use(const ir::Register* reg, uint32_t size, bool is_computed) const {
    const std::optional<Type> used =
        type_in_use(program_, function_, {.name = {}, .size = size, .registers = {reg}}, is_computed);
    return used && float_format_of(element_type_in(*used)) ? used : std::nullopt;
  }

  /// The packed type of a register that `mov` takes apart into, or makes of, two floats.
  std::optional<Type> halves_in(const ir::Register* reg, bool is_computed) const {
    for (const ir::Instruction& move : function_.body) {
      if (!move.is(Opcode::kMov)) continue;
      const std::vector<ir::Value>& whole = move.operands[is_computed ? 0 : 1].values;
      const std::vector<ir::Value>& halves = move.operands[is_computed ? 1 : 0].values;
      if (whole.size() != 1 || whole[0].reg != reg || halves.size() != 2 || halves[0].reg == nullptr) continue;
      const std::optional<Type> half = float_in_use(halves[0].reg, sizeof(uint16_t), is_computed);
      if (half == Type::kF16 || half == Type::kBf16) return half == Type::kF16 ? Type::kF16x2 : Type::kBf16x2;
    }
    return std::nullopt;
  }

  const ir::Program& program_;
  const ir::Function& function_;
  std::span<const Passing> passing_;
  std::vector<const ir::Function*> reached_;
  std::map<const ir::Variable*, Path> parameters_;
  std::map<Cell, Targets> cells_;                    ///< All that each ever holds.
  std::map<const ir::Register*, Targets> latest_;    ///< What was written since the last label.
  std::map<const ir::Register*, Targets> computed_;  ///< By the current instruction.
  bool has_changed_ = false;
  bool names_global_ = false;
  Footprint footprint_;
};

}  // namespace

void Accesses::add(const Accesses& others) {
  placed.insert(placed.end(), others.placed.begin(), others.placed.end());
  if (others.anywhere && (!anywhere || isa::is_bits(*anywhere))) anywhere = others.anywhere;
}

Footprint footprint_of(const ir::Program& program, const ir::Function& function, std::span<const Passing> passing) {
  return PointsTo(program, function, passing).footprint();
}

}  // namespace ptxrun::equiv
