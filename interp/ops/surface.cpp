#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "interp/machine/block.h"
#include "interp/numerics/atomic.h"
#include "interp/ops/families.h"
#include "interp/ops/handles.h"
#include "interp/ops/modifiers.h"
#include "interp/texture/texels.h"

namespace ptxrun::ops {
namespace {

using numerics::AtomicMode;
using texture::Image;

struct SurfaceAccess {
  enum class Outside : uint8_t { kTrap, kClamp, kZero };
  /// What x counts.
  enum class Unit : uint8_t { kByte, kElement, kTexel };

  Outside outside = Outside::kTrap;
  Unit unit = Unit::kByte;
  uint8_t axes = 0;
  uint8_t element_bytes = 0;
  uint8_t count = 0;  ///< Elements of the vector.
  AtomicMode reduction;
};

/// Null where .zero drops the access. Throws ThreadFault.
std::byte* locate(const texture::Texture& surface, const SurfaceAccess& access, std::array<int64_t, 3> at,
                  uint32_t thread) {
  const Image& image = surface.descriptor.image;
  if (image.axes() != access.axes) throw_unimplemented(thread, "an access to a surface with another number of axes");
  const int64_t size =
      access.unit == SurfaceAccess::Unit::kTexel ? image.texel_bytes() : access.element_bytes * access.count;
  if (access.unit != SurfaceAccess::Unit::kByte) at[0] *= size;
  if (at[0] % size != 0) {
    throw ThreadFault{FaultKind::kMisaligned, thread,
                      fmt::format("byte {} of a surface's row is not aligned for an access of {} bytes", at[0], size)};
  }
  const auto row_bytes = static_cast<int64_t>(image.row_bytes(0));
  const texture::Extent extent = image.extent(0);
  const std::array<int64_t, 3> last = {(row_bytes / size - 1) * size, extent[1] - 1, extent[2] - 1};
  std::array<int64_t, 3> nearest{};
  for (size_t axis = 0; axis < at.size(); ++axis) nearest[axis] = std::max<int64_t>(std::min(at[axis], last[axis]), 0);
  if (last[0] >= 0 && (nearest == at || access.outside == SurfaceAccess::Outside::kClamp))
    return surface.texels + (nearest[2] * extent[1] + nearest[1]) * row_bytes + nearest[0];
  if (access.outside != SurfaceAccess::Outside::kTrap) return nullptr;
  throw ThreadFault{FaultKind::kOutOfBounds, thread,
                    fmt::format("{} bytes at ({}) are outside a surface of {} bytes by {} by {}", size,
                                fmt::join(at, ", "), row_bytes, extent[1], extent[2])};
}

/// Calls `visit(thread, image, memory)`; the memory may be null.
template <class Visit>
void for_each_access(const Op& op, const Step& step, const SurfaceAccess& access, const Visit& visit) {
  const std::span<const Slot> operands = std::span(op.slots).subspan(access.count);
  Handles surfaces(step, operands[0], texture::Descriptor::Kind::kSurface);
  step.threads.for_each([&](uint32_t thread) {
    const auto coordinate = [&](size_t axis) {
      return sign_extend(step.registers.read32(operands[1 + axis], thread), 32);
    };
    // Only 16 bits of a layer's index count.
    const int64_t plane = access.axes == 3 ? coordinate(2) : coordinate(2) & 0xFFFF;
    const texture::Texture& surface = surfaces.of(thread);
    visit(thread, surface.descriptor.image, locate(surface, access, {coordinate(0), coordinate(1), plane}, thread));
  });
}

void load(const Op& op, const Step& step, SurfaceAccess access) {
  const size_t size = access.element_bytes;
  for_each_access(op, step, access, [&](uint32_t thread, const Image& /*image*/, const std::byte* memory) {
    for (size_t i = 0; i < access.count; ++i)
      step.registers.write(op.slots[i], thread, memory != nullptr ? load_bits({memory + i * size, size}) : 0);
  });
}

void store(const Op& op, const Step& step, SurfaceAccess access) {
  const size_t size = access.element_bytes;
  for_each_access(op, step, access, [&](uint32_t thread, const Image& /*image*/, std::byte* memory) {
    for (size_t i = 0; i < access.count && memory != nullptr; ++i)
      store_bits({memory + i * size, size}, step.registers.read(op.slots[i], thread));
  });
}

void store_formatted(const Op& op, const Step& step, SurfaceAccess access) {
  for_each_access(op, step, access, [&](uint32_t thread, const Image& image, std::byte* memory) {
    texture::Texel value = {};
    for (size_t i = 0; i < access.count; ++i) value[i] = step.registers.read32(op.slots[i], thread);
    if (memory != nullptr) texture::store_texel(image, memory, texture::encode(image, value));
  });
}

void reduce(const Op& op, const Step& step, SurfaceAccess access) {
  for_each_access(op, step, access, [&](uint32_t thread, const Image& image, std::byte* memory) {
    if (memory == nullptr) return;
    AtomicMode mode = access.reduction;
    if (access.unit == SurfaceAccess::Unit::kElement)
      mode.integer.is_signed = image.element.kind == texture::Element::Kind::kSigned;
    const std::span<std::byte> cell(memory, access.element_bytes);
    store_bits(cell,
               numerics::atomic_update(load_bits(cell), step.registers.read(op.slots[0], thread), 0, mode, false));
  });
}

}  // namespace

void lower_surface_access(Emitter& e) {
  using Unit = SurfaceAccess::Unit;
  Slots slots = e.slots(e.has(Effect::kStore) ? "c" : "d");
  SurfaceAccess access;
  access.outside = static_cast<SurfaceAccess::Outside>(
      e.mnemonic().which({Modifier::kTrap, Modifier::kClamp, Modifier::kZero}).value_or(0));
  if (e.has(Modifier::kP)) access.unit = e.is(Opcode::kSustP) ? Unit::kTexel : Unit::kElement;
  access.axes = e.has(Modifier::k3d) ? 3 : e.has(Modifier::k2d, Modifier::kA2d) ? 2 : 1;
  access.element_bytes = static_cast<uint8_t>(isa::bytes_of(e.type()));
  access.count = static_cast<uint8_t>(slots.size());
  access.reduction.integer = integer_format_of(e.type());
  if (e.has(Effect::kAtomic)) access.reduction.operation = atomic_operation_of(e);

  const ir::Operand& surface = *e.instruction().operand("surface");
  const size_t first = e.has(Modifier::kA1d, Modifier::kA2d) ? 2 : 1;
  if (surface.values.size() < first + access.axes) return emit_unimplemented(e, "an access with too few coordinates");
  slots.push_back(e.source(surface.values.front(), Type::kU64));
  for (size_t axis = 0; axis < 3; ++axis) {
    slots.push_back(axis < access.axes ? e.source(surface.values[first + axis], Type::kB32)
                                       : e.constant(0, Type::kB32));
  }
  if (first == 2) slots.back() = e.source(surface.values[1], Type::kB32);
  if (e.has(Effect::kAtomic)) return e.emit<reduce>(slots, access);
  e.emit(e.has(Effect::kLoad)  ? kHandler<load>
         : e.has(Modifier::kP) ? kHandler<store_formatted>
                               : kHandler<store>,
         slots, access);
}

}  // namespace ptxrun::ops
