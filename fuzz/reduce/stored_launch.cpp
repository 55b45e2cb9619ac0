#include "fuzz/reduce/stored_launch.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "launch/case.h"
#include "launch/values.h"
#include "support/files.h"

namespace ptxrun::reduce {
namespace {

namespace fs = std::filesystem;

/// A longer buffer goes in a file.
constexpr size_t kMostListedValues = 32;

std::string list_of(isa::Type type, std::span<const std::byte> data) {
  std::vector<std::string> values(element_count(type, data));
  for (size_t i = 0; i < values.size(); ++i) values[i] = format_bits(type, element_of(type, data, i));
  return fmt::to_string(fmt::join(values, ","));
}

template <class Values>
std::string axes_of(std::string_view key, const Values& values, size_t count) {
  return count == 0 ? "" : fmt::format(", {}={}", key, fmt::join(std::span(values).first(count), "x"));
}

std::string settings_of(const TensorMapArgument& argument) {
  const isa::TensorMap& map = argument.map;
  std::string text = axes_of("size", map.sizes, map.rank) + axes_of("strides", map.strides, map.rank - 1) +
                     axes_of("steps", map.steps, map.rank);
  if (map.is_im2col) {
    text += fmt::format(", channels={}, pixels={}", map.box[0], map.pixels) +
            axes_of("lower", map.lower_corner, map.rank - 2) + axes_of("upper", map.upper_corner, map.rank - 2);
  } else {
    text += axes_of("box", map.box, map.rank);
  }
  text += fmt::format(", type={}", isa::TensorMap::kElements[map.element].name);
  if (map.address != 0) text += fmt::format(", offset={}", map.address);
  if (map.swizzle != 0) text += fmt::format(", swizzle={}", 16 << map.swizzle);
  if (map.interleave != 0) text += fmt::format(", interleave={}", 8 << map.interleave);
  if (map.fills_with_nan) text += ", fill=nan";
  return argument.by_address ? text + ", pass=address" : text;
}

std::string settings_of(const texture::Sampler& sampler) {
  constexpr std::array<std::string_view, 4> kModes = {"wrap", "clamp", "mirror", "border"};
  const auto mode = [&](size_t axis) { return kModes[static_cast<size_t>(sampler.address[axis])]; };
  const auto filter = [](bool is_linear) { return is_linear ? "linear" : "point"; };
  return fmt::format(
      ", coordinates={}, address={}/{}/{}, border={:#x}, filter={}, level_filter={}, bias={}, min_level={}, "
      "max_level={}, anisotropy={}",
      sampler.normalized_coordinates ? "normalized" : "texels", mode(0), mode(1), mode(2),
      fmt::join(sampler.border, "/"), filter(sampler.linear), filter(sampler.linear_between_levels), sampler.bias,
      sampler.min_level, sampler.max_level, sampler.anisotropy);
}

std::string settings_of(const TextureArgument& argument) {
  using Memory = texture::Image::Memory;
  const auto& [kind, address, image, sampler] = argument.descriptor;
  std::string text = axes_of("size", image.size, image.axes()) + fmt::format(", channels={}", image.channels);
  if (image.layers != 0) text += fmt::format(", layers={}", image.layers);
  if (image.levels != 0) text += fmt::format(", levels={}", image.levels);
  if (image.is_cube) text += sampler.seamless ? ", cube=seamless" : ", cube=faces";
  if (image.is_normalized) text += sampler.srgb ? ", values=srgb" : ", values=normalized";
  if (image.memory == Memory::kLinear) text += ", memory=linear";
  if (image.memory == Memory::kPitched) text += fmt::format(", memory=pitched, pitch={}", image.pitch);
  return argument.is_surface() ? text : text + settings_of(sampler);
}

/// The inverse of add_argument().
class ArgumentWriter {
 public:
  ArgumentWriter(const Launch& launch, fs::path folder)
      : launch_(launch), folder_(std::move(folder)), is_written_(launch.buffers.size()) {}

  std::string spell(const Argument& argument) {
    // What the device fills in, by offset.
    std::map<size_t, std::pair<size_t, std::function<std::string()>>> parts;
    for (const Argument::Pointer& pointer : argument.pointers)
      parts[pointer.offset] = {sizeof(uint64_t), [&] { return buffer(pointer.buffer); }};
    for (const Argument::Object& each : argument.objects) {
      const auto* map = std::get_if<TensorMapArgument>(&each.object);
      parts[each.offset] = {map != nullptr && !map->by_address ? isa::TensorMap::kBytes : sizeof(uint64_t),
                            [&] { return std::visit([&](const auto& made) { return object(made); }, each.object); }};
    }
    std::vector<std::string> members;
    size_t done = 0;
    const auto add_bytes_up_to = [&](size_t end) {
      if (end > done) members.push_back(bytes(std::span(argument.bytes).subspan(done, end - done), done));
    };
    for (const auto& [offset, part] : parts) {
      add_bytes_up_to(offset);
      members.push_back(part.second());
      done = offset + part.first;
    }
    add_bytes_up_to(argument.bytes.size());
    return members.size() == 1 ? members.front() : fmt::format("{{{}}}", fmt::join(members, ", "));
  }

  std::string object(const TensorMapArgument& map) {
    return fmt::format("tensormap({}{})", buffer(map.buffer), settings_of(map));
  }

  std::string object(const TextureArgument& texture, std::string_view variable = "") {
    return fmt::format("{}({}{}{}{})", texture.is_surface() ? "surface" : "texture", buffer(texture.buffer),
                       settings_of(texture), variable.empty() ? "" : ", bind=", variable);
  }

 private:
  /// In the widest type that adds no padding.
  static std::string bytes(std::span<const std::byte> data, size_t offset) {
    const auto size = uint32_t{1} << std::countr_zero(data.size() | offset | sizeof(uint64_t));
    const isa::Type type = isa::type_with(isa::TypeKind::kBits, 8 * size);
    return fmt::format("{}:{}", isa::name_of(type), list_of(type, data));
  }

  std::string buffer(size_t number) {
    const Buffer& buffer = launch_.buffers[number];
    if (is_written_[number]) return buffer.name;
    is_written_[number] = true;
    const size_t count = element_count(buffer.type, buffer.data);
    std::string text = fmt::format("{}={}[{}]", buffer.name, isa::name_of(buffer.type), count);
    if (std::ranges::all_of(buffer.data, [](std::byte each) { return each == std::byte{0}; })) return text;
    if (count <= kMostListedValues) return text + ":" + list_of(buffer.type, buffer.data);
    const std::string file = fmt::format("input.{}.bin", number);
    write_file(folder_ / file, as_text(buffer.data));
    return text + ":@" + file;
  }

  const Launch& launch_;
  fs::path folder_;
  std::vector<bool> is_written_;
};

}  // namespace

void name_files_for_storing(Launch& launch) {
  for (size_t i = 0; i < launch.files.size(); ++i)
    launch.files[i].name = i == 0 ? "reduced.ptx" : fmt::format("reduced.{}.ptx", i);
}

fs::path store_launch(Launch launch, const fs::path& folder, std::vector<std::string> print) {
  name_files_for_storing(launch);
  Case stored{folder, {}, launch.kernel,    launch.grid, launch.block,   launch.shared_bytes,
              {},     0,  std::move(print), {},          launch.cluster, launch.cooperative};
  for (const PtxFile& file : launch.files) {
    write_file(folder / file.name, file.text);
    stored.ptx.push_back(file.name);
  }
  ArgumentWriter writer(launch, folder);
  for (const Argument& argument : launch.arguments) stored.arguments.push_back(writer.spell(argument));
  for (const Binding& binding : launch.bindings)
    stored.arguments.push_back(writer.object(binding.texture, binding.name));
  for (const Buffer& buffer : launch.buffers) {
    if (buffer.tolerance != 0) stored.tolerances[buffer.name] = buffer.tolerance;
  }
  fs::path path = folder / "reduced.toml";
  write_case(stored, path, InputFiles::kReferTo);
  return path;
}

}  // namespace ptxrun::reduce
