// Every spelling of the texture and surface instructions, and every format in every geometry, on random images.
// The recorded digests depend on each random number drawn here, and on their order.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "interp/isa/mnemonic.h"
#include "interp/launch/arguments.h"
#include "support/text.h"
#include "tests/forms/operand_values.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {
namespace {

using isa::Mnemonic;
using isa::Type;
using texture::Extent;
using texture::Image;

/// A thread's inputs, which its kernel names in0, in1 and so on.
enum Input : uint8_t {
  kLayer = 0,
  kCoordinates = 1,
  kLevel = 4,
  kOffsets = 5,
  kAcross = 8,
  kDown = 11,
  kData = 14,
  kInputs = 18
};
using Inputs = std::array<uint32_t, kInputs>;

class Dice {
 public:
  Dice(std::string_view name, uint64_t seed) : random_(hash_of(name) + seed) {}

  uint32_t bits() { return static_cast<uint32_t>(random_.next()); }
  int32_t between(int32_t least, int32_t most) {
    return least + static_cast<int32_t>(bits() % static_cast<uint32_t>(most - least + 1));
  }
  bool one_in(uint32_t count) { return bits() % count == 0; }
  float real(float least, float most) { return least + (most - least) * static_cast<float>(bits() >> 8) * 0x1p-24F; }
  /// Of either sign, from 2^least to 2^most.
  float scaled(int least, int most) {
    const float magnitude = real(1, 2);
    const float value = std::ldexp(magnitude, between(least, most - 1));
    return one_in(2) ? -value : value;
  }
  std::string_view pick(const std::vector<std::string_view>& choices) { return choices[bits() % choices.size()]; }
  uint32_t edge_value(Type type) { return static_cast<uint32_t>(operand_value(type, 0, bits() % 64)); }

 private:
  static uint64_t hash_of(std::string_view name) {
    StableHash hash;
    hash.add(as_bytes(name));
    return hash.value();
  }

  StableRandom random_;
};

struct Geometry {
  explicit Geometry(std::string_view word)
      : name(word),
        is_cube(word.ends_with("cube")),
        is_layered(word.starts_with('a')),
        axes(word.ends_with("1d")   ? 1
             : word.ends_with("2d") ? 2
                                    : 3) {}

  /// PTX pads three elements to four.
  static std::string vector(std::vector<std::string> elements) {
    if (elements.size() == 3) elements.push_back(elements.back());
    return fmt::format("{{{}}}", fmt::join(elements, ", "));
  }
  std::string operand(uint32_t first) const {
    std::vector<std::string> elements;
    if (first == kCoordinates && is_layered) elements.push_back(fmt::format("in{}", +kLayer));
    for (uint32_t axis = 0; axis < axes; ++axis) elements.push_back(fmt::format("in{}", first + axis));
    return vector(elements);
  }

  std::string_view name;
  bool is_cube;
  bool is_layered;
  uint32_t axes;  ///< Of its coordinates.
};

const std::vector<std::string_view> kGeometries = {"1d", "2d", "3d", "a1d", "a2d", "cube", "acube"};
const std::vector<std::string_view> kSurfaceFormats = {"u8",
                                                       "s8",
                                                       "u16",
                                                       "s16",
                                                       "u32",
                                                       "s32",
                                                       "f16",
                                                       "f32",
                                                       "u8 normalized",
                                                       "s8 normalized",
                                                       "u16 normalized",
                                                       "s16 normalized"};
const std::vector<std::string_view> kTextureFormats = [] {
  std::vector<std::string_view> formats = kSurfaceFormats;
  formats.emplace_back("u8 srgb");
  return formats;
}();

/// An instruction, and what is fixed about the image that it runs on. The rest is random.
struct Plan {
  std::string instruction;
  std::string_view geometry;
  std::string_view format = {};
  std::string settings = {};  ///< Of a sampler, or of memory that is not an array.
  Extent size = {};
  uint32_t threads = 32;

  bool has(std::string_view part) const { return contains(instruction, part); }
  bool is_surface() const { return instruction.starts_with("su"); }
  bool writes() const { return has("sust") || has("sured"); }
  std::string name() const {
    return std::string(trim(fmt::format("{} on {} {} {} {}", instruction, geometry,
                                        size[0] != 0 ? fmt::to_string(fmt::join(size, "x")) : "", format, settings)));
  }
};

class TextureCaseBuilder {
 public:
  TextureCaseBuilder(const Plan& plan, uint64_t seed)
      : plan_(plan), geometry_(plan.geometry), dice_(plan.name(), seed) {}

  Launch build() {
    launch_.kernel = "form";
    launch_.block.x = plan_.threads;
    add_argument(launch_, fmt::format("inputs=b32[{}]", plan_.threads * kInputs), {});
    add_argument(launch_, describe_image(), {});
    add_argument(launch_, fmt::format("results=b32[{}]", plan_.threads * 8), {});
    fill_image(launch_.buffers[1]);
    for (size_t thread = 0; thread < plan_.threads; ++thread)
      store_as(&launch_.buffers[0].data[thread * sizeof(Inputs)], plan_.is_surface() ? access() : lookup());
    launch_.files.push_back({plan_.name(), kernel()});
    return launch_;
  }

 private:
  std::string describe_image() {
    const auto [type, values] = split_once(
        !plan_.format.empty() ? plan_.format : dice_.pick(plan_.is_surface() ? kSurfaceFormats : kTextureFormats), ' ');
    image_.element.bits = static_cast<uint8_t>(isa::bits_of(isa::type_named(type).value()));
    image_.channels = 1U << dice_.between(0, 2);
    image_.is_cube = geometry_.is_cube;
    image_.layers = geometry_.is_layered ? static_cast<uint32_t>(dice_.between(1, 3)) : 0;
    const bool is_pitched = contains(plan_.settings, "pitched");
    for (uint32_t axis = 0; axis < geometry_.axes; ++axis)
      image_.size[axis] = static_cast<uint32_t>(dice_.between(1, geometry_.axes == 3 ? 9 : 20));
    if (plan_.is_surface()) image_.size[0] += 16;  // Room for the widest access.
    if (is_pitched) image_.size[0] = 32;
    if (image_.is_cube) image_.size = {image_.size[0], image_.size[0], 0};
    if (plan_.size[0] != 0) image_.size = plan_.size;
    const bool may_have_levels = !plan_.is_surface() && !contains(plan_.settings, "memory") && plan_.size[0] <= 32768;
    if (may_have_levels && (plan_.has(".level") || plan_.has(".grad") ? !dice_.one_in(8) : dice_.one_in(4)))
      image_.levels = std::max(image_.most_levels() - (dice_.one_in(3) ? 1 : 0), 1U);

    std::string text = fmt::format("image={}({}[{}], size={}, channels={}", plan_.is_surface() ? "surface" : "texture",
                                   type, image_.bytes() * 8 / image_.element.bits,
                                   fmt::join(std::span(image_.size).first(image_.axes()), "x"), image_.channels);
    if (!values.empty()) text += fmt::format(", values={}", values);
    if (image_.layers != 0) text += fmt::format(", layers={}", image_.layers);
    if (image_.levels != 0) text += fmt::format(", levels={}", image_.levels);
    if (image_.is_cube)
      text += plan_.is_surface() || dice_.one_in(2) || plan_.has("[named") ? ", cube=faces" : ", cube=seamless";
    if (!plan_.settings.empty()) text += ", " + plan_.settings;
    if (plan_.has("[named")) text += ", bind=named";
    if (!plan_.is_surface()) text += describe_sampler(type.starts_with('f') || !values.empty());
    return text + ")";
  }

  std::string describe_sampler(bool gives_floats) {
    std::string text;
    const auto add = [&](std::string_view key, const auto& value) {
      if (!contains(plan_.settings, fmt::format("{}=", key))) text += fmt::format(", {}={}", key, value);
    };
    is_normalized_ = dice_.one_in(2) || image_.levels != 0 || contains(plan_.settings, "normalized");
    add("coordinates", is_normalized_ ? "normalized" : "texels");
    add("level_filter", dice_.one_in(3) ? "point" : "linear");
    add("filter", dice_.one_in(4) ? "point" : "linear");
    std::array<std::string_view, 3> modes;
    for (std::string_view& mode : modes) mode = dice_.pick({"wrap", "clamp", "mirror", "border"});
    add("address", fmt::to_string(fmt::join(modes, "/")));
    texture::Texel border;
    for (uint32_t& each : border)
      each = gives_floats ? std::bit_cast<uint32_t>(dice_.real(-1.25F, 1.25F)) : dice_.bits();
    add("border", fmt::format("{:#x}", fmt::join(border, "/")));
    if (dice_.one_in(3)) add("bias", dice_.real(-2, 2));
    if (dice_.one_in(4)) add("min_level", dice_.real(0, 2));
    if (dice_.one_in(4)) add("max_level", dice_.real(1, 4));
    return text;
  }

  void fill_image(Buffer& buffer) {
    const size_t size = isa::bytes_of(buffer.type);
    const bool is_float = !isa::is_integer(buffer.type);
    const bool has_edge_values = dice_.one_in(3);
    const int spread = dice_.one_in(2) ? 2 : 12;
    for (size_t at = 0; at < buffer.data.size(); at += size) {
      uint32_t bits = is_float ? std::bit_cast<uint32_t>(dice_.scaled(-spread, spread)) : dice_.bits();
      if (buffer.type == Type::kF16) bits = (bits >> 16 & 0xC000) | (bits >> 13 & 0x3FFF);
      if (has_edge_values && dice_.one_in(6)) bits = dice_.edge_value(buffer.type);
      store_bits(std::span(buffer.data).subspan(at, size), bits);
    }
  }

  float coordinate(uint32_t axis) {
    // tex.grad is not implemented for a step to a cube's opposite face, nor for every edge value.
    if (geometry_.is_cube && plan_.has(".grad")) return dice_.scaled(axis == 0 ? -1 : -3, 1);
    if (dice_.one_in(16) && !plan_.has(".grad")) return std::bit_cast<float>(dice_.edge_value(Type::kF32));
    if (geometry_.is_cube) return dice_.one_in(8) ? static_cast<float>(dice_.between(-1, 1)) : dice_.real(-1, 1);
    const auto size = static_cast<float>(std::max(image_.size[axis], 1U));
    const float texels = dice_.real(-0.25F * size - 1, 1.25F * size + 1);
    // Half of them lie where a weight or a texel is about to change.
    const float steps = dice_.one_in(4) ? 2 : 512;
    return (dice_.one_in(2) ? texels : std::floor(texels * steps) / steps) / (is_normalized_ ? size : 1);
  }

  Inputs lookup() {
    const bool is_integer = plan_.has(".s32 ") || plan_.has("txq");
    const auto put = [](uint32_t& input, auto value) { input = std::bit_cast<uint32_t>(value); };
    Inputs in{};
    put(in[kLayer], dice_.between(-1, static_cast<int32_t>(image_.layers)));
    put(in[kLevel], dice_.real(-1, static_cast<float>(image_.level_count())));
    if (is_integer) put(in[kLevel], dice_.between(-1, static_cast<int32_t>(image_.level_count())));
    for (uint32_t axis = 0; axis < 3; ++axis) {
      put(in[kCoordinates + axis], coordinate(axis));
      if (is_integer && !plan_.has(".grad"))
        put(in[kCoordinates + axis], dice_.between(-1, static_cast<int32_t>(image_.size[axis])));
      put(in[kOffsets + axis], dice_.one_in(2) ? dice_.between(-1, 1) : dice_.between(-8, 7));
      for (const uint32_t first : {kAcross, kDown}) {
        put(in[first + axis], dice_.scaled(-5, geometry_.is_cube ? -1 : 0));
        if (dice_.one_in(3)) in[first + axis] &= 0xFFF0'0000;  // Round numbers lie where the level is about to change.
      }
    }
    put(in[kData], dice_.real(0, 1));
    return in;
  }

  Inputs access() {
    const int32_t elements = plan_.has(".v4") ? 4 : plan_.has(".v2") ? 2 : 1;
    const int32_t element_bytes = plan_.has("64.") ? 8 : plan_.has("32.") ? 4 : plan_.has("16.") ? 2 : 1;
    const int32_t size = plan_.has("sust.p") ? static_cast<int32_t>(image_.texel_bytes()) : elements * element_bytes;
    const int32_t margin = plan_.has(".trap") ? 0 : 1;
    const auto index = [&](uint64_t count) {
      return static_cast<uint32_t>(dice_.between(-margin, static_cast<int32_t>(count) - 1 + margin));
    };
    const Extent extent = image_.extent(0);
    Inputs in{};
    in[kLayer] = index(extent[2]);
    in[kCoordinates] = index(image_.row_bytes(0) / size) * (plan_.has(".b.") ? size : 1);
    for (uint32_t axis = 1; axis < 3; ++axis) in[kCoordinates + axis] = index(extent[axis]);
    for (uint32_t i = kData; i < kInputs; ++i) {
      in[i] = dice_.one_in(2)   ? std::bit_cast<uint32_t>(dice_.scaled(-4, 1))
              : dice_.one_in(4) ? dice_.edge_value(Type::kF32)
                                : static_cast<uint32_t>(dice_.between(-300, 70000));
    }
    return in;
  }

  std::string kernel() const {
    const bool is_bound = plan_.has("[named");
    std::string text = ".version 9.0\n.target sm_90\n.address_size 64\n";
    if (is_bound) text += plan_.is_surface() ? ".global .surfref named;\n" : ".global .texref named;\n";
    text += fmt::format(
        ".entry form(.param .u64 inputs, {}.param .u64 results) {{\n"
        ".reg .b32 t, turn, in<{}>, r<4>; .reg .b16 h<4>; .reg .b64 p, image, w<2>; .reg .pred q, waits;\n"
        "mov.u32 t, %tid.x; ld.param.u64 p, [inputs]; mad.wide.u32 p, t, {}, p; {}\n",
        is_bound ? "" : ".param .u64 handle, ", +kInputs, sizeof(Inputs),
        is_bound ? "mov.u64 image, named;" : "ld.param.u64 image, [handle];");
    for (uint32_t i = 0; i < kInputs; ++i) {
      if (i >= kData || plan_.has(fmt::format("in{}", i)))
        text += fmt::format("ld.global.b32 in{}, [p+{}];\n", i, 4 * i);
    }
    if (plan_.writes()) {
      // One thread at a time, since several may write to one place.
      return text + fmt::format(
                        "mov.b64 w0, {{in14, in15}}; mov.b64 w1, {{in16, in17}}; mov.b64 {{h0, h1, h2, h3}}, w0;\n"
                        "mov.b32 r0, in14; mov.b32 r1, in15; mov.b32 r2, in16; mov.b32 r3, in17; mov.u32 turn, 0;\n"
                        "next: setp.ne.u32 waits, turn, t; @!waits {}; membar.gl; bar.sync 0;\n"
                        "add.u32 turn, turn, 1; setp.lt.u32 waits, turn, {}; @waits bra next;\n}}\n",
                        plan_.instruction, plan_.threads);
    }
    text += plan_.instruction + ";\nld.param.u64 p, [results]; mad.wide.u32 p, t, 32, p;\n";
    for (const auto& [letter, bytes] : {std::pair{'r', 4}, {'h', 2}, {'w', 8}}) {
      for (int i = 0; i < 4; ++i) {
        if (plan_.has(fmt::format("{}{}", letter, i)))
          text += fmt::format("st.global.b{} [p+{}], {}{};\n", 8 * bytes, bytes * i, letter, i);
      }
    }
    return text + (plan_.has("|q") || plan_.has(" q,") ? "@q st.global.b32 [p+16], 1;\n}\n" : "}\n");
  }

  const Plan& plan_;
  Geometry geometry_;
  Dice dice_;
  Image image_;
  bool is_normalized_ = false;
  Launch launch_;
};

std::string registers_for(Type type, size_t count) {
  const char letter = isa::bits_of(type) == 64 ? 'w' : isa::bits_of(type) == 32 ? 'r' : 'h';
  std::vector<std::string> names(count);
  for (size_t i = 0; i < count; ++i) names[i] = fmt::format("{}{}", letter, i);
  return count == 1 ? names.front() : Geometry::vector(names);
}

std::string lookup_text(std::string_view mnemonic, const Geometry& geometry,
                        std::string_view results = "{r0, r1, r2, r3}", std::string_view handle = "image") {
  std::string text = fmt::format("{} {}, [{}, {}]", mnemonic, results, handle, geometry.operand(kCoordinates));
  if (contains(mnemonic, ".level")) text += fmt::format(", in{}", +kLevel);
  if (contains(mnemonic, ".grad")) text += fmt::format(", {}, {}", geometry.operand(kAcross), geometry.operand(kDown));
  return text;
}

/// With each choice of optional operands that ptxas accepts.
void plan_lookup(std::vector<Plan>& plans, const Mnemonic& mnemonic, const Geometry& geometry) {
  const bool has_floats = mnemonic.type(1) == Type::kF32;
  if (geometry.is_cube && !has_floats) return;
  const std::string results = registers_for(mnemonic.type(), mnemonic.has(Modifier::kV2) ? 2 : 4);
  const std::string plain = lookup_text(mnemonic.text(), geometry, results);
  const std::string paired = lookup_text(mnemonic.text(), geometry, results + "|q");
  const std::string offsets = ", " + geometry.operand(kOffsets);
  const std::string depth = fmt::format(", in{}", +kData);
  const bool is_linear = geometry.name == "1d" && !has_floats && !mnemonic.has(Modifier::kGrad);
  const auto add = [&](const std::string& text) {
    plans.push_back({text, geometry.name, {}, is_linear ? "memory=linear" : ""});
  };
  add(plain);
  add(geometry.is_cube ? paired : paired + offsets);
  if (geometry.name == "3d" || !has_floats || mnemonic.has(Modifier::kV2)) return;
  add(plain + depth);
  if (!geometry.is_cube) add(plain + offsets + depth);
}

void plan_access(std::vector<Plan>& plans, const Mnemonic& mnemonic, const Geometry& geometry) {
  const size_t count = mnemonic.has(Modifier::kV4) ? 4 : mnemonic.has(Modifier::kV2) ? 2 : 1;
  if (count * isa::bits_of(mnemonic.type()) > 128) return;
  const std::string data = registers_for(mnemonic.type(), count);
  const std::string place = fmt::format("[image, {}]", geometry.operand(kCoordinates));
  const bool is_load = mnemonic.is(Opcode::kSuldB);
  plans.push_back(
      {fmt::format("{} {}, {}", mnemonic.text(), is_load ? data : place, is_load ? place : data), geometry.name});
}

void plan_spelling(std::vector<Plan>& plans, const Mnemonic& mnemonic) {
  const auto geometry = std::ranges::find_if(
      kGeometries, [&](std::string_view word) { return contains(mnemonic.text(), fmt::format(".{}.", word)); });
  const bool is_surface_access = mnemonic.is(Opcode::kSuldB) || mnemonic.has(Effect::kStore);
  if (geometry != kGeometries.end())
    return (is_surface_access ? plan_access : plan_lookup)(plans, mnemonic, Geometry(*geometry));
  if (mnemonic.is(Opcode::kIstypep)) {
    plans.push_back({mnemonic.text() + " q, image", "2d"});
    plans.push_back({"txq.width.b32 r0, [named]; " + mnemonic.text() + " q, image", "2d"});
    plans.push_back({"suq.width.b32 r0, [named]; " + mnemonic.text() + " q, image", "2d"});
  } else if (mnemonic.has(Modifier::kWidth, Modifier::kHeight, Modifier::kDepth)) {
    const std::string text = fmt::format("{} r0, [image]{}", mnemonic.text(),
                                         mnemonic.has(Modifier::kLevel) ? fmt::format(", in{}", +kLevel) : "");
    for (const std::string_view each : kGeometries) plans.push_back({text, each});
    if (mnemonic.is(Opcode::kTxq, Opcode::kTxqLevel)) plans.push_back({text, "1d", {}, "memory=linear"});
  }
}

void plan_formats(std::vector<Plan>& plans) {
  constexpr uint32_t kMany = 256;
  for (const std::string_view format : kTextureFormats) {
    for (const std::string_view word : kGeometries) {
      const std::string text = lookup_text(fmt::format("tex.level.{}.v4.f32.f32", word), Geometry(word));
      plans.push_back({text, word, format, {}, {}, kMany});
      if (format.starts_with('f'))
        plans.push_back({text, word, format, "filter=linear, level_filter=linear", {}, 4 * kMany});
    }
    plans.push_back({lookup_text("tex.2d.v4.f32.f32", Geometry("2d")), "2d", format, "memory=pitched", {}, kMany});
    plans.push_back({lookup_text("tex.1d.v4.f32.s32", Geometry("1d")), "1d", format, "memory=linear"});
    plans.push_back({lookup_text("tld4.r.cube.v4.f32.f32", Geometry("cube")), "cube", format, {}, {2, 2, 0}, kMany});
  }
  for (const std::string_view format : kSurfaceFormats) {
    plans.push_back({"sust.p.2d.v4.b32.clamp [image, {in1, in2}], {r0, r1, r2, r3}", "2d", format});
    plans.push_back({"sured.p.min.2d.b32.clamp [image, {in1, in2}], r0", "2d", format});
  }
}

/// Sizes at which coordinates gain precision, names in place of handles, and images of the wrong geometry.
void plan_oddities(std::vector<Plan>& plans) {
  const std::vector<std::pair<std::string_view, Extent>> large = {
      {"1d", {8191, 0, 0}},   {"1d", {8193, 0, 0}}, {"1d", {16385, 0, 0}},  {"1d", {65537, 0, 0}},
      {"a1d", {20001, 0, 0}}, {"2d", {3, 9001, 0}}, {"a2d", {3, 20001, 0}}, {"3d", {3, 3, 4095}},
      {"3d", {3, 3, 2049}},   {"3d", {9001, 1, 3}}};
  for (const auto& [word, size] : large) {
    for (const std::string_view mode : {"base", "level"}) {
      plans.push_back({lookup_text(fmt::format("tex.{}.{}.v4.f32.f32", mode, word), Geometry(word)), word,
                       "u8 normalized", "filter=linear, coordinates=normalized", size, 256});
    }
  }
  for (const std::string_view word : kGeometries) {
    const Geometry geometry(word);
    plans.push_back(
        {lookup_text(fmt::format("tex.level.{}.v4.f32.f32", word), geometry, "{r0, r1, r2, r3}", "named"), word});
    plans.push_back({lookup_text(fmt::format("tex.grad.{}.v4.f32.f32", word), geometry),
                     word,
                     "f32",
                     "level_filter=linear",
                     {},
                     1024});
    for (const std::string_view other : kGeometries) {
      plans.push_back({lookup_text(fmt::format("tex.{}.v4.u32.f32", word), geometry), other});
      if (!geometry.is_cube) plans.push_back({lookup_text(fmt::format("tex.{}.v4.u32.s32", word), geometry), other});
    }
  }
  plans.push_back({"tex.1d.v4.u32.s32 {r0, r1, r2, r3}, [named, {in1}]", "1d", {}, "memory=linear"});
  plans.push_back({"tex.2d.v4.u32.f32 {r0, r1, r2, r3}, [named, {in1, in2}]", "2d", {}, "memory=pitched"});
  plans.push_back({"sust.b.2d.b32.trap [named, {in1, in2}], r0", "2d"});
  plans.push_back({"suld.b.a2d.b32.clamp r0, [image, {in0, in1, in2, in2}]", "acube", "u32"});
}

}  // namespace

std::vector<RecordedCase> texture_cases() {
  std::vector<Plan> plans;
  for (const std::string_view opcode : {"tex", "tld4", "txq", "suq", "istypep", "suld", "sust", "sured"}) {
    for (const isa::Form& form : isa::forms_of(opcode)) {
      for (const Mnemonic& mnemonic : isa::spellings_of(form)) plan_spelling(plans, mnemonic);
    }
  }
  plan_formats(plans);
  plan_oddities(plans);

  std::vector<RecordedCase> cases;
  std::set<std::string> seen;
  for (const Plan& plan : plans) {
    if (!seen.insert(plan.name()).second) continue;
    cases.push_back({plan.name(), [plan](uint64_t seed) { return TextureCaseBuilder(plan, seed).build(); },
                     plan.writes() ? 1U : 2U});
  }
  return cases;
}

}  // namespace ptxrun::testing
