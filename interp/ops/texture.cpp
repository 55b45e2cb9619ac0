#include <algorithm>

#include "interp/numerics/soft_float.h"
#include "interp/ops/families.h"
#include "interp/ops/handles.h"
#include "interp/ops/lanewise.h"
#include "interp/texture/level_of_detail.h"

namespace ptxrun::ops {
namespace {

using texture::Descriptor;
using texture::Geometry;
using texture::Image;
using texture::Texel;

/// Where each part of a lookup starts among its op's slots. Those that an instruction lacks hold zero.
enum Part : uint8_t {
  kResults = 0,
  kHandle = 4,
  kLayer = 5,
  kCoordinates = 6,
  kOffsets = 9,
  kLevel = 12,
  kAcross = 13,
  kDown = 16,
};

struct LookupMode {
  enum class Detail : uint8_t { kBase, kLevel, kGradients, kNeighbours };

  Geometry geometry = Geometry::kPlane;
  uint8_t axes = 0;
  Detail detail = Detail::kBase;
  uint8_t offset_bits = 4;
  uint8_t channel = 0;  ///< Of tld4.
};

/// One thread's operands.
class Operands {
 public:
  Operands(const Op& op, const Step& step, LookupMode lookup, uint32_t number)
      : mode(lookup), thread(number), op_(op), step_(step) {}

  template <class T>
  T scalar(size_t slot) const {
    return std::bit_cast<T>(step_.registers.read32(op_.slots[slot], thread));
  }
  template <class T>
  std::array<T, 3> vector(size_t slot) const {
    return {scalar<T>(slot), scalar<T>(slot + 1), scalar<T>(slot + 2)};
  }

  template <class Coordinate>
  texture::Lookup<Coordinate> lookup() const {
    std::array<uint32_t, 3> fields = vector<uint32_t>(kOffsets);
    // The compiler does not mask a lone offset, so a negative one also moves the lookup up a row.
    if (mode.axes == 1) fields[1] = fields[0] >> mode.offset_bits;
    const auto offset = [&](size_t axis) { return static_cast<int32_t>(sign_extend(fields[axis], mode.offset_bits)); };
    return {
        mode.geometry, scalar<uint32_t>(kLayer), vector<Coordinate>(kCoordinates), {offset(0), offset(1), offset(2)}};
  }

  LookupMode mode;
  uint32_t thread;

 private:
  const Op& op_;
  const Step& step_;
};

int32_t detail_of(const Descriptor& texture, const Operands& in) {
  using Detail = LookupMode::Detail;
  if (in.mode.detail == Detail::kBase) return texture::kBaseDetail;
  if (in.mode.detail == Detail::kLevel) return texture::detail_of_level(in.scalar<float>(kLevel));
  if (texture.sampler.anisotropy > 1) throw_unimplemented(in.thread, "anisotropic filtering");
  if (texture.image.level_count() == 1) return texture::kBaseDetail;
  const texture::Gradients gradients = {in.vector<float>(kAcross), in.vector<float>(kDown)};
  if (in.mode.detail == Detail::kGradients) return texture::detail_of_gradients(texture.image, gradients);
  const auto detail = texture::detail_of_neighbours(texture.image, in.vector<float>(kCoordinates), gradients);
  if (!detail)
    throw_unimplemented(in.thread,
                        "tex.grad with a NaN, a coordinate beyond 2^32, or a step to a cube's opposite face");
  return *detail;
}

Texel sample(const texture::Texture& texture, const Operands& in) {
  return texture::sample(texture, in.lookup<float>(), detail_of(texture.descriptor, in));
}

Texel gather(const texture::Texture& texture, const Operands& in) {
  return texture::gather(texture, in.lookup<float>(), in.mode.channel);
}

Texel fetch(const texture::Texture& texture, const Operands& in) {
  const bool has_level = in.mode.detail == LookupMode::Detail::kLevel;
  return texture::fetch(texture, in.lookup<int32_t>(),
                        has_level ? std::optional(in.scalar<uint32_t>(kLevel)) : std::nullopt);
}

template <auto Read>
void look_up(const Op& op, const Step& step, LookupMode mode) {
  Handles textures(step, op.slots[kHandle], Descriptor::Kind::kTexture);
  step.threads.for_each([&](uint32_t thread) {
    const Texel texel = Read(textures.of(thread), Operands(op, step, mode, thread));
    for (size_t i = 0; i < texel.size(); ++i) step.registers.write(op.slots[kResults + i], thread, texel[i]);
  });
}

uint32_t pack_halves(uint32_t low, uint32_t high) {
  const auto half = [](uint32_t single) { return numerics::convert(numerics::kF16, numerics::kF32, single, {}); };
  return static_cast<uint32_t>(half(low) | half(high) << 16);
}

LookupMode lookup_mode_of(const Emitter& e) {
  using enum Modifier;
  using Detail = LookupMode::Detail;
  LookupMode mode;
  const bool is_cube = e.has(kCube, kAcube);
  mode.axes = e.has(k1d, kA1d) ? 1 : e.has(k2d, kA2d) ? 2 : 3;
  if (mode.axes == 3) mode.geometry = is_cube ? Geometry::kCube : Geometry::kVolume;
  if (e.has(kLevel)) mode.detail = Detail::kLevel;
  if (e.has(kGrad))
    mode.detail =
        mode.axes == 3 || e.instruction().operand("depth") != nullptr ? Detail::kNeighbours : Detail::kGradients;
  if (e.has(kA1d) || (e.has(k1d) && (e.type(1) == Type::kS32 || mode.detail == Detail::kNeighbours)))
    mode.geometry = Geometry::kLine;
  if (e.is(Opcode::kTld4)) {
    mode.offset_bits = 6;
    mode.channel = static_cast<uint8_t>(e.mnemonic().which({kR, kG, kB, kA}).value_or(0));
  }
  return mode;
}

bool has_sampler(const ir::Operand& texture) {
  const ir::Value& second = texture.values.at(1);
  return second.variable != nullptr || (second.reg != nullptr && isa::bits_of(second.reg->type) == 64);
}

/// The depth operand goes unused: the driver never turns on a sampler's comparison.
void lower_lookup(Emitter& e) {
  const ir::Operand& texture = *e.instruction().operand("texture");
  if (e.has(Modifier::k2dms, Modifier::kA2dms)) return emit_unimplemented(e, "a lookup in a multisample texture");
  if (has_sampler(texture)) return emit_unimplemented(e, "a lookup with a sampler of its own");
  // tex.grad takes its coordinates' bits for floats, whatever their type.
  const bool is_fetch = e.type(1) == Type::kS32 && !e.has(Modifier::kGrad);
  const LookupMode mode = lookup_mode_of(e);
  const size_t first = e.has(Modifier::kA1d, Modifier::kA2d, Modifier::kAcube) ? 2 : 1;
  if (texture.values.size() < first + mode.axes) return emit_unimplemented(e, "a lookup with too few coordinates");

  const Slots results = e.slots("d");
  const bool is_half = e.type() == Type::kF16 || e.type() == Type::kF16x2;
  const Slot zero = e.constant(0, Type::kB32);
  Slots slots;
  for (size_t i = 0; i < Texel().size(); ++i) slots.push_back(is_half ? e.temporary(Type::kF32) : results[i]);
  slots.push_back(e.source(texture.values.front(), Type::kU64));
  slots.push_back(first == 2 ? e.source(texture.values[1], Type::kB32) : zero);
  for (size_t axis = 0; axis < 3; ++axis)
    slots.push_back(axis < mode.axes ? e.source(texture.values[first + axis], Type::kB32) : zero);
  const auto add_vector = [&](std::string_view name) {
    const Slots given = e.slots(name);
    for (size_t axis = 0; axis < 3; ++axis)
      slots.push_back(axis < std::min<size_t>(mode.axes, given.size()) ? given[axis] : zero);
  };
  add_vector("offset");
  slots.push_back(e.slot("level"));
  add_vector("dx");
  add_vector("dy");
  e.emit(e.is(Opcode::kTld4) ? kHandler<look_up<gather>>
         : is_fetch          ? kHandler<look_up<fetch>>
                             : kHandler<look_up<sample>>,
         slots, mode);

  for (size_t i = 0; i < results.size() && is_half; ++i) {
    threadwise<pack_halves>(
        e, results.size() == 2 ? Slots{results[i], slots[2 * i], slots[2 * i + 1]} : Slots{results[i], slots[i], zero});
  }
  // Only a sparse array can have texels that are not resident.
  if (e.instruction().operands.front().predicate) e.copy(e.paired_predicate(), e.constant(1, Type::kPred));
}

struct SizeQuery {
  Descriptor::Kind kind;
  size_t axis;
};

/// The axis after an image's last counts its layers.
uint32_t size_along(const Descriptor& descriptor, size_t axis, uint32_t level) {
  const Image& image = descriptor.image;
  if (level >= image.level_count()) return 0;
  const bool is_surface = descriptor.kind == Descriptor::Kind::kSurface;
  if (axis < image.axes()) return image.extent(level)[axis];
  if (axis > image.axes()) return 0;
  if (is_surface) return image.is_cube ? image.extent(0)[2] : image.layers;
  return axis == 1 && texture::geometry_of(image) == Geometry::kPlane ? 1 : image.layers;
}

/// slots: the result, the handle and the level.
void query_size(const Op& op, const Step& step, SizeQuery query) {
  Handles handles(step, op.slots[1], query.kind);
  step.threads.for_each([&](uint32_t thread) {
    const uint32_t level = step.registers.read32(op.slots[2], thread);
    step.registers.write(op.slots[0], thread, size_along(handles.of(thread).descriptor, query.axis, level));
  });
}

void lower_query(Emitter& e) {
  const std::optional<size_t> axis = e.mnemonic().which({Modifier::kWidth, Modifier::kHeight, Modifier::kDepth});
  if (!axis) return emit_unimplemented(e, "this query, nor can CUDA's driver: it loads only those of sizes");
  e.emit<query_size>({e.slot("d"), e.source(e.instruction().operands[1].values.front(), Type::kU64), e.slot("level")},
                     SizeQuery{e.is(Opcode::kSuq) ? Descriptor::Kind::kSurface : Descriptor::Kind::kTexture, *axis});
}

bool has_bit(uint64_t value, uint64_t bit) { return (value & bit) != 0; }

void lower_type_test(Emitter& e) {
  constexpr std::array kBits = {Descriptor::kTexrefBit, Descriptor::kSurfrefBit, Descriptor::kSamplerrefBit};
  const size_t kind = e.mnemonic().which({Modifier::kTexref, Modifier::kSurfref}).value_or(2);
  Slots slots = e.all_slots();
  slots.push_back(e.constant(kBits[kind], Type::kB64));
  threadwise<has_bit>(e, slots);
}

}  // namespace

Lowerings texture_lowerings() {
  using enum Opcode;
  return {
      {kTex, lower_lookup},
      {kTexBase, lower_lookup},
      {kTexLevel, lower_lookup},
      {kTexGrad, lower_lookup},
      {kTld4, lower_lookup},
      {kTxq, lower_query},
      {kTxqLevel, lower_query},
      {kSuq, lower_query},
      {kIstypep, lower_type_test},
      {kSuldB, lower_surface_access},
      {kSustB, lower_surface_access},
      {kSustP, lower_surface_access},
      {kSuredB, lower_surface_access},
      {kSuredP, lower_surface_access},
  };
}

}  // namespace ptxrun::ops
