// Lookups in textures, and accesses to surfaces. No image is both read and written, since their caches are not
// coherent.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "fuzz/generate/features.h"
#include "fuzz/generate/matrices.h"
#include "fuzz/generate/private_memory.h"
#include "fuzz/generate/scratch.h"

namespace ptxrun::fuzz {
namespace {

constexpr uint32_t kSide = 4;
constexpr uint32_t kLevels = 3;
constexpr uint32_t kLayers = 2;
constexpr uint32_t kCellBytes = 16;

struct Geometry {
  explicit Geometry(const Mnemonic& mnemonic)
      : is_cube(mnemonic.has(Modifier::kCube, Modifier::kAcube)),
        is_layered(mnemonic.has(Modifier::kA1d, Modifier::kA2d, Modifier::kAcube)),
        axes(mnemonic.has(Modifier::k1d, Modifier::kA1d)   ? 1
             : mnemonic.has(Modifier::k2d, Modifier::kA2d) ? 2
                                                           : 3) {}

  bool is_cube;
  bool is_layered;
  uint32_t axes;  ///< The number of coordinates, apart from the layer.
};

/// Three elements are padded to four.
std::string padded(Operands elements) {
  if (elements.size() == 3) elements.push_back(elements.back());
  return braced(elements);
}

/// Making an object is slow, so statements with the same `key` share the first one's.
std::string handle_for(Builder& b, const std::string& key, const std::function<std::string()>& describe) {
  return b.once(key, [&] { return b.load_argument(describe()); });
}

std::string sampler_for(Random& random, bool filters, bool is_normalized) {
  const std::string_view mode = is_normalized ? random.pick({"wrap", "mirror", "clamp"}) : "clamp";
  const auto filter = [&] { return filters && random.percent(60) ? "linear" : "point"; };
  const std::array<std::string_view, 2> chosen = {filter(), filter()};
  return fmt::format(", coordinates={}, address={}, filter={}, level_filter={}",
                     is_normalized ? "normalized" : "texels", mode, chosen[0], chosen[1]);
}

std::string texture_for(Builder& b, const Mnemonic& mnemonic, Type result, bool by_integers) {
  const Geometry geometry(mnemonic);
  const bool has_levels = mnemonic.has(Modifier::kLevel, Modifier::kGrad);
  const uint32_t sides = geometry.is_cube ? 2 : geometry.axes;
  uint32_t texels = 0;
  for (uint32_t level = 0; level < (has_levels ? kLevels : 1); ++level) texels += 1U << ((kLevels - 1 - level) * sides);
  texels *= (geometry.is_cube ? 6 : 1) * (geometry.is_layered ? kLayers : 1);
  std::string layout = fmt::format("size={}, channels=4", fmt::join(std::vector(sides, kSide), "x"));
  if (geometry.is_layered) layout += fmt::format(", layers={}", kLayers);
  if (geometry.is_cube) layout += ", cube=faces";
  if (has_levels) layout += fmt::format(", levels={}", kLevels);
  const bool is_linear = by_integers && mnemonic.has(Modifier::k1d);
  if (is_linear) layout += ", memory=linear";

  const std::string_view element = isa::is_integer(result) ? isa::name_of(result) : "f32";
  return handle_for(b, fmt::format("{} {} {}", element, by_integers, layout), [&] {
    const bool is_normalized = has_levels || geometry.is_cube || (!by_integers && b.random.percent(50));
    return fmt::format("texture({}[{}]:random, {}{})", element, 4 * texels, layout,
                       is_linear ? "" : sampler_for(b.random, element == "f32" && !by_integers, is_normalized));
  });
}

/// Computes one of 256 floats, which start at `least` and are `step` apart.
std::string real_from(Builder& b, float least, float step) {
  const auto constant = [](float value) { return literal(Type::kF32, std::bit_cast<uint32_t>(value)); };
  const std::string steps = b.compute("cvt.rn.f32.u32", Type::kF32, {b.masked(255)});
  return b.compute("fma.rn.f32", Type::kF32, {steps, constant(step), constant(least)});
}

std::string in_register(Builder& b, const std::string& word) {
  return word.starts_with('%') ? word : b.compute("mov.b32", Type::kB32, {word});
}

void write_lookup(Builder& b, const Mnemonic& lookup) {
  const Geometry geometry(lookup);
  const bool by_integers = lookup.type(1) == Type::kS32;
  const auto for_each_axis = [&](const auto& make) {
    Operands elements;
    for (uint32_t axis = 0; axis < geometry.axes; ++axis) elements.push_back(make(axis));
    return elements;
  };
  Operands coordinates = for_each_axis([&](uint32_t axis) {
    if (by_integers) return in_register(b, b.masked(1));
    // Far enough from a cube's centre that no gradient reaches the opposite face.
    if (geometry.is_cube)
      return axis == 0 ? real_from(b, b.random.pick({0.5F, -1.5F}), 0x1p-8F) : real_from(b, -2, 0x1p-6F);
    return real_from(b, -1, b.random.pick({0x1p-6F, 0x3p-7F}));
  });
  if (geometry.is_layered) coordinates.insert(coordinates.begin(), in_register(b, b.masked(kLayers - 1)));
  GivenOperands given = {
      {"texture", fmt::format("[{}, {}]", texture_for(b, lookup, lookup.type(), by_integers), padded(coordinates))}};
  if (lookup.has(Modifier::kLevel)) given["level"] = by_integers ? b.masked(1) : real_from(b, 0, 0x1p-7F);
  for (const std::string_view name : {"dx", "dy"}) {
    if (!lookup.has(Modifier::kGrad)) break;
    given[name] = padded(
        for_each_axis([&](uint32_t /*axis*/) { return real_from(b, 0, geometry.is_cube ? 0x1p-10F : 0x1p-8F); }));
  }
  if (!geometry.is_cube && !by_integers && b.random.percent(30))
    given["offset"] =
        padded(for_each_axis([&](uint32_t /*axis*/) { return b.compute("sub.s32", Type::kB32, {b.masked(15), "8"}); }));
  if (!operand_named(lookup, "depth")->optional) given["depth"] = real_from(b, 0, 0x1p-8F);

  given["d"] = result_list(b, lookup);
  if (b.random.percent(20)) given["d"] += '|' + b.result(Type::kPred);
  write_instruction(b, lookup, given);
}

/// CUDA makes no multisample textures, and only linear memory takes one integer coordinate.
bool is_usable_lookup(const Mnemonic& lookup) {
  using enum Modifier;
  if (operand_named(lookup, "depth") == nullptr || lookup.has(k2dms, kA2dms)) return false;
  const bool compares = !operand_named(lookup, "depth")->optional;
  if (lookup.type(1) != Type::kS32) return !(compares && lookup.has(k3d));
  return !compares && !lookup.has(kCube, kAcube, kA1d, kGrad) && !(lookup.has(k1d) && lookup.has(kLevel));
}

/// Returns the handle of a surface in which each thread has its own column of cells.
std::string surface_for(Builder& b, const Mnemonic& access, uint32_t texel_bytes) {
  const Geometry geometry(access);
  const uint32_t row_bytes = kCellBytes * b.mix.threads * b.mix.blocks;
  std::string layout = fmt::format("channels={}, size={}", texel_bytes / 4, row_bytes / texel_bytes);
  for (uint32_t axis = 1; axis < geometry.axes; ++axis) layout += "x2";
  if (geometry.is_layered) layout += fmt::format(", layers={}", kLayers);
  const uint32_t words = (row_bytes / 4 << (geometry.axes - 1)) * (geometry.is_layered ? kLayers : 1);
  // Loads, stores, reductions and queries each get their own surface.
  const std::array use = {access.has(Effect::kLoad), access.has(Effect::kStore), access.is(Opcode::kSuq)};
  return handle_for(b, fmt::format("{} {}", use, layout), [&] {
    return fmt::format("surface({}[{}]:random, {})", b.random.pick({"u32", "s32"}), words, layout);
  });
}

}  // namespace

void write_texture_lookup(Builder& b) {
  static const Forms forms(Family::kTexture, is_usable_lookup);
  write_lookup(b, b.program.pick(forms));
}

// The driver does not load a kernel that asks for anything but sizes.
void write_image_query(Builder& b) {
  static const Forms forms(Family::kTexture, [](const Mnemonic& query) {
    return query.is(Opcode::kIstypep) || query.has(Modifier::kWidth, Modifier::kHeight, Modifier::kDepth);
  });
  const Mnemonic query = b.program.pick(forms);
  const std::string handle =
      query.is(Opcode::kSuq) ? surface_for(b, query, 4) : texture_for(b, query, Type::kU32, false);
  write_guardable(b, query,
                  {{"texture", address(handle)},
                   {"surface", address(handle)},
                   {"a", handle},
                   {"level", query.has(Modifier::kLevel) ? b.masked(1) : ""}});
}

void write_surface_access(Builder& b) {
  static const Forms forms(Family::kTexture, [](const Mnemonic& access) {
    return operand_named(access, "surface") != nullptr && !access.is(Opcode::kSuq) && size_of(access) <= kCellBytes;
  });
  const Mnemonic access = b.program.pick(forms);
  const Geometry geometry(access);
  const uint32_t size = size_of(access);
  const uint32_t unit = access.has(Modifier::kP) ? size : 1;
  const std::string thread =
      b.compute("mad.lo.u32", Type::kB32, {block_index(b), std::to_string(b.mix.threads), b.thread_index()});
  const uint32_t within = size * b.random.below(kCellBytes / size);
  Operands coordinates = {
      b.compute("mad.lo.u32", Type::kB32, {thread, std::to_string(kCellBytes / unit), std::to_string(within / unit)})};
  while (coordinates.size() < geometry.axes)
    coordinates.push_back(in_register(b, b.masked(access.has(Modifier::kTrap) ? 1 : 3)));
  if (geometry.is_layered) coordinates.insert(coordinates.begin(), in_register(b, b.masked(kLayers - 1)));
  // A formatted store must give every channel.
  const std::string surface = surface_for(b, access, access.has(Modifier::kP) ? size : kCellBytes);
  write_guardable(b, access, {{"surface", fmt::format("[{}, {}]", surface, padded(coordinates))}});
}

}  // namespace ptxrun::fuzz
