#include "debug/inspect/memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/arithmetic.h"
#include "debug/inspect/source_types.h"
#include "debug/inspect/tensor_memory.h"
#include "interp/machine/address_names.h"
#include "interp/machine/addressing.h"
#include "interp/machine/cluster.h"
#include "support/errors.h"

namespace ptxrun::debug {
namespace {

using machine::kRankShift;
using machine::LocalMemory;
using machine::Region;

/// A longer array goes into the history as a pointer.
constexpr uint64_t kLongestSnapshot = 1024;
/// A larger value of the source goes there unread.
constexpr uint64_t kLargestSourceSnapshot = 1 << 16;

/// The state space that an address really lies in, and what it is there.
MemoryRange resolved(const machine::Grid& grid, MemoryRange range) {
  if (range.space == Space::kCluster) range.space = Space::kShared;
  if (range.space == Space::kParam && range.address >= LocalMemory::kTop - grid.config.limits().max_stack_bytes)
    range.space = Space::kLocal;
  if (range.space != Space::kGeneric && range.space != Space::kGlobal) return range;
  const uint64_t base = grid.config.memory.region_near(range.address).base;
  const auto is_in = [&](Space space) { return range.address - window_of(grid, space) < machine::kWindowSize; };
  range.space = is_in(Space::kShared)                                              ? Space::kShared
                : is_in(Space::kLocal)                                             ? Space::kLocal
                : base == grid.config.parameters && is_in(Space::kParam)           ? Space::kParam
                : base == grid.config.kernel.constant_bank && is_in(Space::kConst) ? Space::kConst
                                                                                   : Space::kGlobal;
  range.address -= window_of(grid, range.space);
  return range;
}

/// The piece of memory that a resolved range is in or near. It is empty if there is none.
Region region_for(const ThreadView& view, const MemoryRange& range) {
  const machine::Grid& grid = *view.grid;
  if (range.space == Space::kTensor)
    return view.block != nullptr ? tensor_region_at(*view.block, range.address) : Region();
  if (range.space == Space::kShared) {
    const uint64_t rank = range.address >> kRankShift;
    if (view.block == nullptr || rank >= view.block->cluster.blocks.size()) return {};
    machine::Block& owner = view.block->cluster.blocks[rank];
    return {owner.shared_base() + grid.config.kernel.shared_begin, owner.shared.size(), owner.shared.data()};
  }
  if (range.space == Space::kLocal) {
    const machine::Activation* const call = view.position.activation;
    if (call == nullptr) return {};
    const uint32_t bottom = call->registers.read32(call->code->stack_pointer, range.thread);
    return {bottom, LocalMemory::kTop - bottom, view.block->local.at(range.thread, bottom)};
  }
  const uint64_t window = window_of(grid, range.space);
  Region region = grid.config.memory.region_near(range.space == Space::kParam   ? grid.config.parameters
                                                 : range.space == Space::kConst ? window
                                                                                : range.address);
  region.base -= window;
  return region;
}

std::string why_not(const ThreadView& view, const MemoryRange& asked) {
  const MemoryRange range = resolved(*view.grid, asked);
  const Region region = region_for(view, range);
  if (range.space == Space::kGlobal) {
    const bool is_small = asked.space == Space::kGeneric && range.address < machine::kWindowSize && range.address != 0;
    const uint64_t first_bad = region.contains(range.address, 1) ? region.base + region.size : range.address;
    return is_small ? fmt::format("name its state space, as in 'shared {:#x}'", range.address)
                    : "that is " + machine::describe_address(view.grid->config.memory, first_bad);
  }
  if (region.size == 0) return fmt::format("there is no such {} memory here", isa::name_of(range.space));
  return fmt::format("{} memory is {:#x} to {:#x}", isa::name_of(range.space), region.base, region.base + region.size);
}

/// Part of a scalar, from `first_bit` on.
Value part_of(const Value& whole, Type type, uint32_t first_bit) {
  Value part = scalar(type, whole.bits >> first_bit);
  if (!whole.lvalue) return part;
  if (const auto* reg = std::get_if<RegisterRef>(&*whole.lvalue)) {
    part.lvalue = RegisterRef{reg->reg, reg->activation, reg->slot, reg->thread, reg->first_bit + first_bit};
  } else if (padded_bits(type) >= 8) {
    const auto& memory = std::get<MemoryRange>(*whole.lvalue);
    part.lvalue = MemoryRange{memory.space, memory.address + first_bit / 8, padded_bits(type) / 8, memory.thread};
  }
  return part;
}

uint32_t width_of(const ValueType& type) { return type.is_pointer() ? 64 : padded_bits(type.scalar); }

/// A scalar or a pointer, from the bits of the bytes that it lies in.
Uint128 bits_for(const ValueType& type, Uint128 stored) {
  if (type.is_pointer()) return stored;
  if (type.bit_width != 0) {
    const auto field = static_cast<uint64_t>(truncated(stored >> type.first_bit, type.bit_width));
    stored = isa::is_signed(type.scalar) ? static_cast<Uint128>(sign_extend(field, type.bit_width)) : field;
  }
  return truncated(stored, isa::bits_of(type.scalar));
}

/// Some of the bytes of an array or a record.
Value part_at(const ThreadView& view, const Value& whole, const ValueType& type, uint64_t offset) {
  if (whole.is_lost) return lost_value(type);
  if (whole.type.is_scalar()) {
    Value part = part_of(whole, type.scalar, 0);
    part.type = type;
    return offset == 0 && type.is_scalar() ? part : lost_value(type);
  }
  if (!whole.lvalue) return value_from(type, std::span(whole.held).subspan(std::min(offset, whole.held.size())));
  MemoryRange range = std::get<MemoryRange>(*whole.lvalue);
  range.address += offset;
  return load(view, type, range);
}

}  // namespace

std::optional<Located> locate_rest(const ThreadView& view, const MemoryRange& range) {
  const MemoryRange own = resolved(*view.grid, range);
  const Region region = region_for(view, own);
  if (!region.contains(own.address, 1)) return std::nullopt;
  return Located{own, {region.at(own.address), region.base + region.size - own.address}};
}

Located locate(const ThreadView& view, const MemoryRange& range) {
  const std::optional<Located> rest = locate_rest(view, range);
  if (rest && range.size <= rest->bytes.size()) return {rest->range, rest->bytes.first(range.size)};
  if (range.space == Space::kTensor) {
    const TensorPlace place = TensorPlace::at(range.address);
    throw BadInput(fmt::format("cannot access {} bytes at {}: {}", range.size, place.name(),
                               view.block == nullptr ? "no block is running"
                               : place.lane >= machine::TensorMemory::kLanes
                                   ? "there is no such lane"
                                   : view.block->tensor_memory.allocated_text()));
  }
  throw BadInput(fmt::format("cannot access {} bytes at {} address {:#x}: {}", range.size, isa::name_of(range.space),
                             range.address, why_not(view, range)));
}

uint64_t generic_address(const ThreadView& view, const MemoryRange& range) {
  const MemoryRange own = resolved(*view.grid, range);
  return own.address + window_of(*view.grid, own.space);
}

Value load(const ThreadView& view, const ValueType& type, MemoryRange range) {
  range.size = type.size();
  if (type.is_aggregate()) return {type, 0, range};
  const Located located = locate(view, range);
  if (type.is_pointer() || type.is_scalar()) return {type, bits_for(type, load_bits(located.bytes)), located.range};
  Value vector{type, 0, located.range};
  for (uint32_t i = 0; i < type.components; ++i, range.address += type.element().size())
    vector.parts.push_back(load(view, type.element(), range));
  return vector;
}

Value value_from(const ValueType& type, std::span<const std::optional<std::byte>> bytes) {
  if (bytes.size() < type.size()) return lost_value(type);
  bytes = bytes.first(type.size());
  const auto missing = static_cast<size_t>(std::ranges::count(bytes, std::optional<std::byte>()));
  if (missing != 0 && (missing == bytes.size() || !type.is_aggregate())) return lost_value(type);
  if (type.is_aggregate()) return {.type = type, .held = {bytes.begin(), bytes.end()}};
  Uint128 stored = 0;
  for (size_t i = bytes.size(); i-- > 0;) stored = stored << 8 | static_cast<uint8_t>(*bytes[i]);
  return {type, bits_for(type, stored)};
}

Value member_at(const ThreadView& view, const Value& record, const dwarf::SourceType::Member& member) {
  ValueType type = type_of(*member.type);
  if (type.is_scalar()) std::tie(type.first_bit, type.bit_width) = std::pair(member.first_bit, member.bit_width);
  return member.offset ? part_at(view, record, type, *member.offset) : lost_value(type);
}

uint64_t length_of(const Value& value) {
  if (value.type.is_record() && value.parts.empty()) return underlying(value.type)->members.size();
  if (value.type.is_array()) return *value.type.length;
  if (!value.type.is_scalar()) return value.parts.size();
  const std::optional<Type> part = unpacked(value.type.scalar);
  return part ? isa::bits_of(value.type.scalar) / padded_bits(*part) : 0;
}

Value element_of(const ThreadView& view, const Value& value, uint64_t index) {
  if (value.type.is_array() && (value.lvalue || index < length_of(value)))
    return part_at(view, value, value.type.element(), index * value.type.element().size());
  if (index >= length_of(value)) {
    throw BadInput(fmt::format("a value of type {} has {} components", value.type.name(),
                               length_of(value) == 0 ? "no" : fmt::format("only {}", length_of(value))));
  }
  if (!value.parts.empty()) return value.parts[index];
  if (value.type.is_record()) return member_at(view, value, underlying(value.type)->members[index]);
  const Type part = *unpacked(value.type.scalar);
  return part_of(value, part, static_cast<uint32_t>(index) * padded_bits(part));
}

Value reinterpret(const ThreadView& view, const Value& value, Type type) {
  const uint32_t width = padded_bits(type);
  if (value.is_lost) throw OptimizedOut();
  if (value.type.is_aggregate()) {
    if (!value.lvalue)
      throw BadInput(fmt::format("a {} that is not in memory cannot be read as another type", value.type.name()));
    if (width < 8) throw BadInput(fmt::format("an array cannot have elements of type {}", isa::name_of(type)));
    return load(view, {.scalar = type, .length = value.type.size() / (width / 8)},
                std::get<MemoryRange>(*value.lvalue));
  }
  std::vector<Value> parts;
  if (value.parts.empty()) {
    if (width_of(value.type) < width) return scalar(type, value.bits);
    for (uint32_t bit = 0; bit < width_of(value.type); bit += width) parts.push_back(part_of(value, type, bit));
  } else if (width > width_of(value.parts.front().type)) {
    if (width_of(value.parts.front().type) < 8) throw BadInput("parts of less than a byte cannot be joined again");
    const Bytes bytes = bytes_of(view, value);
    for (size_t at = 0; at < bytes.size(); at += width / 8)
      parts.push_back(
          scalar(type, load_bits(std::span(bytes).subspan(at, std::min<size_t>(width / 8, bytes.size() - at)))));
  } else {
    for (const Value& part : value.parts) {
      const Value pieces = reinterpret(view, part, type);
      if (pieces.parts.empty()) parts.push_back(pieces);
      parts.insert(parts.end(), pieces.parts.begin(), pieces.parts.end());
    }
  }
  return list_of(std::move(parts));
}

Value snapshot(const ThreadView& view, const Value& value) {
  if (value.type.source != nullptr) {
    if (value.type.is_aggregate() && (!value.lvalue || value.type.size() - 1 >= kLargestSourceSnapshot)) return value;
    Value copy{.type = value.type, .bits = value.bits, .is_lost = value.is_lost};
    const Bytes bytes = value.type.is_aggregate() ? bytes_of(view, value) : Bytes();
    copy.held.assign(bytes.begin(), bytes.end());
    return copy;
  }
  if (value.type.is_array() && (length_of(value) > kLongestSnapshot || length_of(value) == 0)) return decayed(value);
  if (!value.type.is_array() && value.parts.empty()) return {value.type, value.bits, {}, {}, value.origin};
  std::vector<Value> parts;
  parts.reserve(length_of(value));
  for (uint64_t i = 0; i < length_of(value); ++i) parts.push_back(snapshot(view, element_of(view, value, i)));
  return list_of(std::move(parts));
}

Bytes bytes_of(const ThreadView& view, const Value& value) {
  if (value.type.is_aggregate() && !value.lvalue)
    throw BadInput(fmt::format("the {} is not in memory", value.type.name()));
  if (value.type.is_aggregate()) {
    const std::span bytes = locate(view, std::get<MemoryRange>(*value.lvalue)).bytes;
    return {bytes.begin(), bytes.end()};
  }
  Bytes bytes;
  if (value.parts.empty()) append_bits(bytes, value.bits, value.type.size());
  for (const Value& part : value.parts) std::ranges::copy(bytes_of(view, part), std::back_inserter(bytes));
  return bytes;
}

void store(const ThreadView& view, const Value& target, const Value& value) {
  for (size_t i = 0; i < value.parts.size(); ++i) store(view, element_of(view, target, i), value.parts[i]);
  if (!value.parts.empty()) return;
  if (const auto* memory = std::get_if<MemoryRange>(&*target.lvalue)) {
    const std::span bytes = locate(view, *memory).bytes;
    if (target.type.bit_width == 0) return store_bits(bytes, value.bits);
    const Uint128 field = truncated(~Uint128{0}, target.type.bit_width) << target.type.first_bit;
    return store_bits(bytes, (load_bits(bytes) & ~field) | (value.bits << target.type.first_bit & field));
  }
  const auto& reg = std::get<RegisterRef>(*target.lvalue);
  const machine::Registers& registers = reg.activation->registers;
  const Uint128 kept =
      registers.read(reg.slot, reg.thread) & ~(truncated(~Uint128{0}, width_of(target.type)) << reg.first_bit);
  registers.write(reg.slot, reg.thread, kept | value.bits << reg.first_bit);
}

}  // namespace ptxrun::debug
