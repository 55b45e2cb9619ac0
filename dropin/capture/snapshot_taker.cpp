#include "dropin/capture/snapshot_taker.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/launch/addresses.h"
#include "interp/launch/texture_argument.h"

namespace ptxrun::capture {

using isa::TensorMap;
using texture::Descriptor;

namespace {

/// The driver accepts some settings that have no effect, which a case would refuse.
void drop_unused_settings(Descriptor& texture) {
  texture.sampler.anisotropy = std::max(texture.sampler.anisotropy, 1U);
  texture.sampler.normalized_coordinates |= texture.image.levels != 0;
  texture.sampler.srgb &= texture.image.element == texture::Element{texture::Element::Kind::kUnsigned, 8};
}

}  // namespace

SnapshotTaker::SnapshotTaker(const ir::Program& program, const ir::Function& kernel, uint64_t alignment)
    : needs_(program, kernel), ptx_(program), kernel_(kernel), alignment_(alignment) {
  for (const auto& module : program.modules()) {
    for (const ir::Variable& variable : module->variables) names_.insert(variable.name);
  }
}

void SnapshotTaker::take_launch(const KernelCall& call) {
  launch_ = {.kernel = ptx_.name_of(kernel_.name, *kernel_.module, kernel_.linkage),
             .grid = call.grid,
             .block = call.block,
             .shared_bytes = call.shared_bytes,
             .cluster = call.cluster,
             .cooperative = call.cooperative,
             .portable_addresses = true};
  for (const Bytes& bytes : call.arguments) add_argument(bytes);
  for (const ir::Variable* variable : needs_.variables) add_variable(*variable);
  for (; !unscanned_.empty(); unscanned_.pop_front()) scan_buffer(unscanned_.front());
  write_portable_pointers(launch_);
}

void SnapshotTaker::warn(std::string message) {
  if (std::ranges::count(warnings_, message) == 0) warnings_.push_back(std::move(message));
}

/// Moves the pointers and objects in `bytes` to `holder`, an argument or a buffer. `name_at` names a new buffer.
template <class Holder, class NameAt>
void SnapshotTaker::scan(Bytes& bytes, Holder& holder, std::optional<size_t> argument, const NameAt& name_at) {
  for (size_t from = 0; const std::optional<Reference> found = next_reference(bytes, from, argument);) {
    const auto& [at, target, descriptor] = *found;
    const auto word = load_as<uint64_t>(&bytes[at]);
    const bool may_be_map = !descriptor && at % TensorMap::kAlignment == 0 && at + TensorMap::kBytes <= bytes.size() &&
                            word - target.begin < target.end - target.begin;
    std::optional<TensorMap> map =
        may_be_map ? tensor_map_in(std::span<const std::byte, TensorMap::kBytes>(&bytes[at], TensorMap::kBytes))
                   : std::nullopt;
    from = at + (map ? TensorMap::kBytes : sizeof word);
    if (descriptor) {
      holder.objects.push_back({at, texture_for(*descriptor, target, name_at(at))});
    } else if (map) {
      const Pointer start = pointer_to(target, word, name_at(at));
      map->address = static_cast<uint64_t>(start.addend);
      holder.objects.push_back({at, TensorMapArgument{start.buffer, *map}});
    } else {
      holder.pointers.push_back(pointer_to(target, word, name_at(at)));
      holder.pointers.back().offset = at;
    }
    std::fill_n(&bytes[at], from - at, std::byte{0});
  }
}

void SnapshotTaker::add_argument(const Bytes& bytes) {
  const size_t number = launch_.arguments.size();
  Argument argument{bytes, {}};
  scan(argument.bytes, argument, number, [&](size_t at) {
    return bytes.size() == sizeof(uint64_t) ? fmt::format("arg{}", number) : fmt::format("arg{}_{}", number, at);
  });
  // A case lays structures out as C does.
  const auto misfits = [&](size_t offset, size_t alignment) { return (offset | bytes.size()) % alignment != 0; };
  if (std::ranges::any_of(argument.pointers,
                          [&](const Pointer& each) { return misfits(each.offset, sizeof(uint64_t)); }) ||
      std::ranges::any_of(argument.objects, [&](const EmbeddedObject& each) {
        return misfits(each.offset, std::min<size_t>(size_of(each.object), TensorMap::kAlignment));
      })) {
    warn(fmt::format("argument {} is a packed structure, whose pointers are stored as mere numbers", number + 1));
    argument = {bytes, {}};
  }
  launch_.arguments.push_back(std::move(argument));
}

void SnapshotTaker::scan_buffer(size_t number) {
  // Scanning adds buffers, which moves this one.
  Buffer buffer = std::move(launch_.buffers[number]);
  scan(buffer.data, buffer, std::nullopt, [&](size_t /*at*/) { return fmt::format("mem{}", launch_.buffers.size()); });
  if (!buffer.pointers.empty() && buffer.data.size() % sizeof(uint64_t) == 0) buffer.type = isa::Type::kB64;
  launch_.buffers[number] = std::move(buffer);
}

TextureArgument SnapshotTaker::texture_for(Descriptor descriptor, const Extent& memory, const std::string& name) {
  drop_unused_settings(descriptor);
  if (descriptor.image.memory != texture::Image::Memory::kArray) {
    const Pointer start = pointer_to(memory, descriptor.address, name);
    descriptor.address = static_cast<uint64_t>(start.addend);
    return TextureArgument{start.buffer, descriptor};
  }
  const uint64_t size = descriptor.image.bytes();
  const auto [entry, is_new] = arrays_.try_emplace({descriptor.address, size}, launch_.buffers.size());
  const bool is_surface = descriptor.kind == Descriptor::Kind::kSurface;
  if (!is_new && is_surface && launch_.buffers[entry->second].backs_surface) {
    warn("the kernel has several surface handles of one array, and each gets a copy of its own");
    entry->second = launch_.buffers.size();
  }
  if (entry->second == launch_.buffers.size()) {
    add_buffer({unused(name), type_of(descriptor.image.element), texels_of(descriptor)}, {.array = descriptor});
  }
  launch_.buffers[entry->second].backs_surface |= is_surface;
  descriptor.address = 0;
  return TextureArgument{entry->second, descriptor};
}

uint64_t SnapshotTaker::start_of(const Extent& extent) const {
  const bool is_named = extent.variable != nullptr && extent.variable->module_scope;
  return extent.begin - (is_named ? 0 : extent.begin % alignment_);
}

Pointer SnapshotTaker::pointer_to(const Extent& extent, uint64_t address, const std::string& name_if_new) {
  const auto [entry, is_new] = numbers_.try_emplace({extent.begin, extent.variable}, launch_.buffers.size());
  if (is_new) {
    add_buffer(copy_of(extent, name_if_new), {extent});
    unscanned_.push_back(entry->second);
  }
  return {0, entry->second, static_cast<int64_t>(address - start_of(extent))};
}

Buffer SnapshotTaker::copy_of(const Extent& extent, const std::string& name) {
  Buffer buffer{"", needs_.element.value_or(isa::Type::kB32), Bytes(extent.begin - start_of(extent))};
  read(extent, buffer);
  const ir::Variable* const variable = extent.variable;
  if (variable != nullptr && variable->module_scope) {
    buffer.name = buffer.variable = ptx_.name_of(variable->name, *variable->module, variable->linkage);
    // nvcc declares structures and arrays as .b8, and pointers as .u64.
    if (variable->type != isa::Type::kB8)
      buffer.type = variable->type == isa::Type::kU64 ? isa::Type::kB64 : variable->type;
  } else {
    buffer.name = unused(name);
    if (std::ranges::count(needs_.variables, variable) != 0)
      warn(
          fmt::format("variable '{}' is declared inside a function, so pointers to it lead to a copy", variable->name));
  }
  if (buffer.data.size() % isa::bytes_of(buffer.type) != 0) buffer.type = isa::Type::kB8;
  return buffer;
}

void SnapshotTaker::add_buffer(Buffer buffer, const Origin& origin) {
  if (launch_.buffers.size() == kMostBuffers) throw BadInput("the kernel can reach more than 2^20 allocations");
  launch_.buffers.push_back(std::move(buffer));
  origins_.push_back(origin);
}

std::string SnapshotTaker::unused(std::string name) {
  while (!names_.insert(name).second) name += '_';
  return name;
}

}  // namespace ptxrun::capture
