#include "debug/inspect/named_values.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/memory.h"
#include "debug/inspect/source_types.h"
#include "debug/inspect/source_values.h"
#include "interp/machine/image.h"
#include "interp/ops/special_registers.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::debug {
namespace {

machine::Block& block_for(std::string_view name, const ThreadView& view) {
  if (view.block == nullptr) throw BadInput(fmt::format("'{}' has no value while no block is running", name));
  return *view.block;
}

/// What the interpreter calls a buffer's allocation, which is all that ties the two together.
std::string label_of(const Buffer& buffer) { return fmt::format("buffer '{}'", buffer.name); }

Value read(const TypedRegister& typed, const ThreadView& view) {
  const machine::Activation* const activation = view.position.activation;
  if (activation == nullptr)
    throw BadInput(fmt::format("'{}' has no value in a thread that has exited", typed.reg->name));
  const machine::Slot slot = view.grid->config.kernel.slot_of(*typed.reg, *activation->code);
  return {typed.type,
          truncated(activation->registers.read(slot, view.thread), isa::bits_of(typed.type.scalar)),
          RegisterRef{typed.reg, activation, slot, view.thread},
          {},
          isa::is_bits(typed.reg->type) ? Value::Origin::kInferred : Value::Origin::kTyped};
}

Value read(const RegisterName& registers, const ThreadView& view) {
  if (registers.size() == 1) return read(registers.front(), view);
  std::vector<Value> parts;
  parts.reserve(registers.size());
  for (const TypedRegister& each : registers) parts.push_back(read(each, view));
  return list_of(std::move(parts));
}

Value read(const isa::SpecialRegister& special, uint8_t component, const ThreadView& view) {
  return scalar(special.type, ops::special_value(special.id, component, block_for(special.name, view), view.thread));
}

Value read(const SpecialName& name, const ThreadView& view) {
  const auto component = [&](uint8_t number) { return read(*name.special, number, view); };
  if (!name.special->is_vector) return component(name.number);
  const Value vector = list_of({component(0), component(1), component(2)});
  return name.is_in_source ? as_uint3(vector) : vector;
}

Value read(const SourceName& name, const ThreadView& view) { return source_value_of(name, view); }

Value read(const UntypedArray& array, const ThreadView& view) {
  block_for(array.variable->name, view);
  const std::optional<MemoryRange> range = range_of(*array.variable, view);
  const Value pointer = pointer_to(type_of(*source_type_named("void", *array.variable->module)),
                                   {Space::kGeneric, range ? generic_address(view, *range) : 0});
  return range ? pointer : lost_value(pointer.type);
}

Value read(Ordinal ordinal, const ThreadView& view) {
  if (ordinal == Ordinal::kBlock) {
    const machine::Block& block = block_for("block", view);
    return scalar(Type::kS64, block.config.blocks.index_of(block.index));
  }
  block_for(ordinal == Ordinal::kWarp ? "warp" : "thread", view);
  return scalar(Type::kS32, ordinal == Ordinal::kWarp ? view.warp() : view.thread);
}

Value read(const ir::Variable* declared, const ThreadView& view) {
  const ir::Variable& variable = view.symbols->program->definition(*declared);
  if (variable.space == Space::kShared || variable.space == Space::kLocal) block_for(variable.name, view);
  const std::optional<MemoryRange> range = range_of(variable, view);
  if (!range) throw BadInput(fmt::format("'{}' has no memory, because the kernel never uses it", variable.name));
  ValueType type{variable.type, variable.element_size / isa::bytes_of(variable.type)};
  if (variable.is_array) {
    const auto rest = variable.size == 0 ? locate_rest(view, *range) : std::nullopt;
    type.length = (rest ? rest->bytes.size() : variable.size) / variable.element_size;
  }
  return load(view, type, *range);
}

Value read(const BufferName& name, const ThreadView& view) {
  const Buffer& buffer = *name.buffer;
  const machine::Grid& grid = *view.grid;
  if (name.address == 0) {
    const std::string label = label_of(buffer);
    const auto allocations = grid.config.memory.list();
    const auto found = std::ranges::find(allocations, label, &machine::GlobalMemory::Allocation::label);
    if (found == allocations.end()) throw BadInput(fmt::format("{} is not in the device's memory", label));
    name.address = (*found)->region.base;
  }
  const uint64_t length = grid.config.memory.region_near(name.address).size / isa::bytes_of(buffer.type);
  return load(view, {.scalar = buffer.type, .length = length}, {Space::kGlobal, name.address});
}

/// As in gdb, `$` is the last value, `$$` the one before it, and `$$3` three before it.
Value read(const SessionName& session, const ThreadView& view) {
  const std::string_view name = session.name;
  if (const auto found = view.symbols->variables.find(name); found != view.symbols->variables.end())
    return found->second;
  const std::vector<Value>& history = view.symbols->history;
  const bool counts_back = name.starts_with("$$");
  const size_t number = parse_number<size_t>(name.substr(counts_back ? 2 : 1)).value_or(counts_back ? 1 : 0);
  const size_t index = counts_back || number == 0 ? history.size() - 1 - number : number - 1;
  if (number > history.size() || index >= history.size())
    throw BadInput(fmt::format("there is no {}: the history has {} values", name, history.size()));
  return history[index];
}

Value read(const Value& constant, const ThreadView& /*view*/) { return constant; }

std::optional<Type> unless_bytes(Type type) { return type != Type::kB8 ? std::optional(type) : std::nullopt; }

std::optional<SymbolicAddress> variable_at(const std::deque<ir::Variable>& variables, const ThreadView& view,
                                           const MemoryRange& range) {
  for (const ir::Variable& variable : variables) {
    const auto start = range_of(variable, view);
    if (!start || start->space != range.space || range.address < start->address) continue;
    const uint64_t offset = range.address - start->address;
    if (offset < variable.size || (variable.size == 0 && offset < view.grid->config.dynamic_shared_bytes))
      return SymbolicAddress{variable.name, offset, unless_bytes(variable.type)};
  }
  return std::nullopt;
}

}  // namespace

Value value_of(const Meaning& meaning, const ThreadView& view) {
  return std::visit([&](const auto& each) { return read(each, view); }, meaning);
}

std::optional<Value> component_of(const Meaning& meaning, uint32_t component, const ThreadView& view) {
  if (const auto* name = std::get_if<SpecialName>(&meaning); name != nullptr && name->special->is_vector) {
    const Value value = read(*name->special, static_cast<uint8_t>(component), view);
    return name->is_in_source ? in_c_type(value) : value;
  }
  const auto* registers = std::get_if<RegisterName>(&meaning);
  if (registers == nullptr || registers->size() == 1 || component >= registers->size()) return std::nullopt;
  return read((*registers)[component], view);
}

std::optional<MemoryRange> range_of(const ir::Variable& declared, const ThreadView& view) {
  const machine::Kernel& kernel = view.grid->config.kernel;
  const ir::Variable& variable = view.symbols->program->definition(declared);
  const auto at = [&](Space space, uint64_t address) {
    return MemoryRange{space, address, variable.size, view.thread};
  };
  if (const auto found = kernel.addresses.find(&variable); found != kernel.addresses.end()) {
    const bool has_rank = variable.space == Space::kShared && view.block != nullptr;
    return at(variable.space, found->second + (has_rank ? view.block->shared_base() : 0));
  }
  if (variable.space == Space::kGlobal || variable.space == Space::kConst ||
      (variable.space == Space::kOpaque && variable.module_scope))
    return at(variable.space == Space::kConst ? Space::kConst : Space::kGlobal, kernel.image->address_of(variable));
  for (const machine::Activation* call = view.position.activation; call != nullptr; call = call->caller) {
    if (const auto found = call->code->frame_offsets.find(&variable); found != call->code->frame_offsets.end())
      return at(Space::kLocal, call->registers.read32(call->code->frame_pointer, view.thread) + found->second);
  }
  return std::nullopt;
}

std::string SymbolicAddress::text() const {
  return offset != 0 ? fmt::format("<{}+{}>", name, offset) : fmt::format("<{}>", name);
}

std::string variable_name(std::string_view symbol) {
  std::string name = demangled(symbol);
  replace_all(name, "(anonymous namespace)::", "");
  return symbol.starts_with("_ZZ") && contains(name, "::") ? name.substr(name.rfind("::") + 2) : name;
}

std::optional<SymbolicAddress> symbolize(const ThreadView& view, const MemoryRange& range) {
  const std::optional<Located> located = locate_rest(view, range);
  if (!located) return std::nullopt;
  MemoryRange own = located->range;
  if (own.space == Space::kGlobal) {
    const auto& allocation = *view.grid->config.memory.holding(located->bytes.data());
    const uint64_t offset = own.address - allocation.region.base;
    if (allocation.kind == machine::GlobalMemory::Kind::kHeap) return SymbolicAddress{"malloc", offset};
    const auto buffer =
        std::ranges::find(view.symbols->buffers, allocation.label, [](const Buffer& each) { return label_of(each); });
    if (allocation.kind == machine::GlobalMemory::Kind::kBuffer && buffer != view.symbols->buffers.end())
      return SymbolicAddress{buffer->name, offset, unless_bytes(buffer->type)};
  }
  // Each block of a cluster has its variables at the same offsets.
  if (own.space == Space::kShared) own.address = view.block->shared_base() + own.address % (1U << machine::kRankShift);
  for (const machine::Code& code : view.grid->config.kernel.functions) {
    if (const auto found = variable_at(code.function->variables, view, own)) return found;
  }
  for (const auto& module : view.symbols->program->modules()) {
    if (const auto found = variable_at(module->variables, view, own)) return found;
  }
  return std::nullopt;
}

}  // namespace ptxrun::debug
