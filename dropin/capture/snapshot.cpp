// Snapshots of the interpreter's memory. Whatever one cannot reproduce gets a warning.
#include "dropin/capture/snapshot.h"

#include <fmt/format.h>

#include <algorithm>

#include "dropin/capture/memory_map.h"
#include "interp/machine/address_names.h"
#include "interp/machine/host.h"

namespace ptxrun::capture {
namespace {

using texture::Descriptor;

constexpr size_t kWord = sizeof(uint64_t);

bool is_zero(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes, [](std::byte each) { return each == std::byte{0}; });
}

class EmulatedSnapshotTaker final : SnapshotTaker {
 public:
  EmulatedSnapshotTaker(const machine::Image& image, const ir::Function& kernel, const machine::GlobalMemory& memory)
      : SnapshotTaker(image.program(), kernel, texture::Image::kAlignment),
        image_(image),
        memory_(memory),
        map_(memory, image) {
    if (!needs_.calls_indirectly) return;
    for (const ir::Function* function : image.program().address_taken())
      function_addresses_.insert(image.address_of(*function));
  }

  Snapshot take(const KernelCall& call) && {
    take_launch(call);
    // A function's address is its index among all those whose address is taken.
    launch_.files = ptx_.whole_files();
    if (!needs_.uses_function_addresses) drop_unneeded_functions(launch_.files, launch_.kernel);

    for (size_t i = 0; i < launch_.arguments.size(); ++i) {
      const Bytes& bytes = launch_.arguments[i].bytes;
      if (bytes.size() == kWord && machine::is_device_address(load_as<uint64_t>(bytes.data())))
        warn(fmt::format("argument {} may be a pointer, but is {}, and is stored as a number", i + 1,
                         machine::describe_address(memory_, load_as<uint64_t>(bytes.data()))));
    }
    const uint64_t heap_limit =
        memory_.account_of(call.host != nullptr ? call.host->device() : std::nullopt).heap_limit;
    if (needs_.calls_malloc && heap_limit != isa::default_profile().limits.heap_bytes)
      warn(fmt::format("the program gave malloc a heap of {} bytes, and a case has {}", heap_limit,
                       isa::default_profile().limits.heap_bytes));
    if (needs_.reads_grid_id && call.id != 1)
      warn(fmt::format("the kernel reads %gridid, which was {} and will be 1", call.id));
    return {std::move(launch_), std::move(warnings_)};
  }

 private:
  void add_variable(const ir::Variable& variable) override {
    const uint64_t address = image_.generic_address_of(variable);
    if (variable.space == isa::Space::kOpaque) return bind(variable, load_as<uint64_t>(host_address(address)));
    if (variable.size == 0) return;
    const bool is_changed = !is_as_initialized(variable);
    const bool has_initializer = !variable.initial.empty() || !variable.relocations.empty();
    if (variable.module_scope && (is_changed || !has_initializer)) {
      pointer_to(map_.target_of(address)->extent(), address, "");
    } else if (is_changed) {
      warn(fmt::format("variable '{}' is declared inside a function, so it starts from its initializer again",
                       variable.name));
    }
  }

  const std::byte* host_address(uint64_t address) const { return memory_.region_near(address).at(address); }

  bool is_as_initialized(const ir::Variable& variable) const {
    Bytes value = variable.initial;
    value.resize(variable.size);
    for (const ir::Relocation& each : variable.relocations) {
      const uint64_t target = each.function != nullptr ? image_.address_of(*each.function)
                              : each.generic           ? image_.generic_address_of(*each.variable)
                                                       : image_.address_of(*each.variable);
      store_bits(std::span(value).subspan(each.offset, each.size), (target + each.addend) >> (8 * each.first_byte));
    }
    return std::ranges::equal(value, std::span(host_address(image_.generic_address_of(variable)), variable.size));
  }

  void bind(const ir::Variable& reference, uint64_t value) {
    const MappedRange* const target = map_.target_of(value & ~(Descriptor::kTexrefBit | Descriptor::kSurfrefBit));
    const std::optional<Descriptor> descriptor = target != nullptr ? target->descriptor() : std::nullopt;
    if (!descriptor) return;
    const std::string name = ptx_.name_of(reference.name, *reference.module, reference.linkage);
    if (const auto texture = reference_to_texture(0, *descriptor))
      launch_.bindings.push_back({name, texture_for(*descriptor, texture->target, name + "_texels")});
  }

  std::optional<Reference> next_reference(std::span<const std::byte> bytes, size_t from,
                                          std::optional<size_t> /*argument*/) override {
    for (size_t at = from; at + kWord <= bytes.size(); ++at) {
      const auto word = load_as<uint64_t>(&bytes[at]);
      if (at % kWord == 0 && function_addresses_.contains(word))
        warn("the kernel calls through pointers, and those in memory or arguments are right on the interpreter alone");
      const MappedRange* const target = map_.target_of(word);
      // A host address can be small, so the bytes across two numbers would often look like an unaligned one.
      if (target == nullptr || (at % kWord != 0 && !machine::is_device_address(word))) continue;
      const std::optional<Descriptor> descriptor = target->descriptor();
      if (!descriptor) return Reference{at, target->extent()};
      if (auto texture = word == target->begin() ? reference_to_texture(at, *descriptor) : std::nullopt) return texture;
    }
    return std::nullopt;
  }

  /// Only the bytes that encoding one would give are taken for a tensor map.
  std::optional<isa::TensorMap> tensor_map_in(std::span<const std::byte, isa::TensorMap::kBytes> bytes) override {
    const auto map = isa::TensorMap::decode(bytes.data());
    if (map.problem() || !std::ranges::equal(map.encode(), bytes)) return std::nullopt;
    return map;
  }

  std::optional<Reference> reference_to_texture(size_t offset, const Descriptor& descriptor) {
    if (memory_.region_near(descriptor.address).contains(descriptor.address, 1))
      return Reference{offset, map_.target_of(descriptor.address)->extent(), descriptor};
    warn("a texture or surface has lost its memory, and its handle is stored as a number");
    return std::nullopt;
  }

  Bytes texels_of(const Descriptor& array) override {
    const std::byte* const texels = host_address(array.address);
    return {texels, texels + array.image.bytes()};
  }

  void read(const Extent& extent, Buffer& buffer) override {
    const MappedRange& range = *map_.target_of(extent.begin);
    for (const machine::Region& part : range.parts) {
      buffer.data.insert(buffer.data.end(), part.host, part.host + part.size);
      if (!host_memory_.insert(part.host).second)
        warn("some memory is mapped at several addresses, and each gets a copy of its own");
    }
    buffer.is_undefined = range.is_unwritten && is_zero(buffer.data);
    if (range.kind == machine::GlobalMemory::Kind::kHeap && needs_.calls_free)
      warn("blocks that earlier kernels got from malloc are ordinary buffers, which this one cannot free");
    // Only its initializer can give a virtual table the addresses of functions on another device.
    const ir::Variable* const variable = extent.variable;
    if (variable != nullptr && variable->module_scope && holds_function_addresses(*variable) &&
        is_as_initialized(*variable))
      buffer.data.clear();
  }

  const machine::Image& image_;
  const machine::GlobalMemory& memory_;
  MemoryMap map_;
  std::set<uint64_t> function_addresses_;
  std::set<const std::byte*> host_memory_;
};

}  // namespace

Snapshot take_snapshot(const machine::Image& image, const ir::Function& kernel, const KernelCall& call,
                       const machine::GlobalMemory& memory) {
  return EmulatedSnapshotTaker(image, kernel, memory).take(call);
}

}  // namespace ptxrun::capture
