#include "crosscheck/agent/gpu_snapshot.h"

#include <fmt/format.h>

#include <algorithm>

#include "crosscheck/agent/allocations.h"
#include "crosscheck/agent/kernels.h"
#include "crosscheck/agent/tensor_maps.h"
#include "crosscheck/agent/textures.h"
#include "interp/globals.h"
#include "interp/launch/addresses.h"

namespace ptxrun::agent {
namespace {

using capture::Extent;
using capture::Origin;

/// That of cuMemAlloc, so that no buffer starts inside the allocation before it.
constexpr uint64_t kAllocationAlignment = 256;

void download(std::span<std::byte> to, uint64_t from) {
  require(cuMemcpy(std::bit_cast<CUdeviceptr>(to.data()), from, to.size()), "cuMemcpy");
}

std::vector<Bytes> arguments_of(const LaunchRequest& request, const ir::Function& kernel) {
  std::span<const std::byte> packed;
  for (void** key = request.extra; key != nullptr && *key != CU_LAUNCH_PARAM_END; key += 2) {
    if (*key == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = {static_cast<const std::byte*>(key[1]), packed.size()};
    if (*key == CU_LAUNCH_PARAM_BUFFER_SIZE) packed = {packed.data(), *static_cast<const size_t*>(key[1])};
  }
  std::vector<Bytes> arguments;
  size_t offset = 0;
  for (const ir::Parameter& parameter : kernel.signature.inputs) {
    offset = align_up(offset, parameter.alignment);
    if (request.parameters == nullptr && (packed.data() == nullptr || offset + parameter.size > packed.size()))
      throw Unchecked{"its arguments do not suit its PTX"};
    const auto* const start = request.parameters != nullptr
                                  ? static_cast<const std::byte*>(request.parameters[arguments.size()])
                                  : &packed[offset];
    arguments.emplace_back(start, start + parameter.size);
    offset += parameter.size;
  }
  return arguments;
}

/// A function may have been given a cluster size apart from its launches.
std::optional<Dim3> cluster_of(const LaunchRequest& request, CUfunction function, const ir::Function& kernel) {
  if (request.cluster || kernel.required_cluster) return request.cluster;
  const auto extent = [&](CUfunction_attribute axis) {
    int size = 0;
    cuFuncGetAttribute(&size, axis, function);
    return static_cast<uint32_t>(size);
  };
  const Dim3 size{extent(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH), extent(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                  extent(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  return size.volume() != 0 ? std::optional(size) : std::nullopt;
}

class GpuSnapshotTaker final : capture::SnapshotTaker {
 public:
  GpuSnapshotTaker(const ir::Program& program, const ir::Function& kernel, CUmodule module, uint64_t most_bytes)
      : SnapshotTaker(program, kernel, kAllocationAlignment),
        program_(program),
        module_(module),
        room_(most_bytes),
        textures_(texture_parameters_of(kernel, needs_.texture_uses)) {
    const auto refuse_if = [](bool applies, const char* reason) {
      if (applies) throw Unchecked{reason, true};
    };
    refuse_if(needs_.calls_malloc || needs_.calls_free, "it uses the device's heap");
    refuse_if(needs_.calls_device_runtime, "it uses the device runtime");
    refuse_if(needs_.uses_multimem, "it uses multimem addresses");
  }

  std::vector<Origin> take(const KernelCall& call, crosscheck::ObservedLaunch& observed) && {
    find_variables();
    take_launch(call);
    // The worker drops the functions that are not needed, which takes a while in a large module.
    launch_.files = ptx_.whole_files();
    // An array has no address, so its buffer gets one that nothing else has.
    constexpr uint64_t kNowhere = uint64_t{0xA} << 60;
    for (const auto& [extent, array] : origins_)
      observed.addresses.push_back(array ? kNowhere + (observed.addresses.size() << kPortableOffsetBits)
                                         : start_of(extent));
    observed.launch = std::move(launch_);
    observed.warnings = std::move(warnings_);
    return std::move(origins_);
  }

 private:
  /// The driver finds a variable only by its name.
  bool has_own_name(const ir::Variable& variable) { return variable.module_scope && uses_of_name_[variable.name] == 1; }

  /// An argument may point to a variable that the kernel does not name.
  void find_variables() {
    const std::vector<const ir::Variable*> variables = static_variables_of(program_);
    for (const ir::Variable* variable : variables) ++uses_of_name_[variable->name];
    for (const ir::Variable* variable : variables) {
      CUdeviceptr address = 0;
      size_t size = 0;
      if (!has_own_name(*variable) ||
          cuModuleGetGlobal(&address, &size, module_, variable->name.c_str()) != CUDA_SUCCESS ||
          size != variable->size || size == 0)
        continue;
      allocations_.add(variables_[variable] = {address, address + size, variable});
    }
  }

  void add_variable(const ir::Variable& variable) override {
    // Only its initializer can give a virtual table the addresses of functions on the interpreter.
    if (capture::holds_function_addresses(variable) || variable.space == isa::Space::kOpaque) return;
    if (const auto found = variables_.find(&variable); found != variables_.end()) {
      pointer_to(found->second, found->second.begin, "");
    } else if (!has_own_name(variable) && variable.initial.empty() && variable.relocations.empty()) {
      throw Unchecked{fmt::format("the driver does not show its variable '{}'", variable.name), true};
    }
  }

  std::optional<Reference> next_reference(std::span<const std::byte> bytes, size_t from,
                                          std::optional<size_t> argument) override {
    if (!argument && !needs_.may_follow_pointers) return std::nullopt;
    for (size_t at = from; at + sizeof(uint64_t) <= bytes.size(); at += sizeof(uint64_t)) {
      const auto word = load_as<uint64_t>(&bytes[at]);
      if (const auto handle = argument ? textures_.find({*argument, at}) : textures_.end(); handle != textures_.end()) {
        if (const auto texture = descriptor_of(word, handle->second))
          return Reference{at, memory_of(*texture), texture};
      }
      if (!argument && !allocations_.may_be_pointer(word)) continue;
      if (const std::optional<Extent> target = allocations_.target_of(word)) return Reference{at, *target};
    }
    return std::nullopt;
  }

  std::optional<isa::TensorMap> tensor_map_in(std::span<const std::byte, isa::TensorMap::kBytes> bytes) override {
    return needs_.uses_tensor_maps ? the<TensorMaps>().find(bytes) : std::nullopt;
  }

  Extent memory_of(const texture::Descriptor& texture) {
    if (texture.image.memory == texture::Image::Memory::kArray) return {};
    const std::optional<Extent> memory = allocations_.target_of(texture.address);
    return memory ? *memory : throw Unchecked{"a texture has lost its memory"};
  }

  void make_room(uint64_t size) {
    if (size > room_) throw Unchecked{"the memory that it can reach is too large for this host"};
    room_ -= size;
  }

  Bytes texels_of(const texture::Descriptor& array) override {
    make_room(array.image.bytes());
    return download_array(array);
  }

  void read(const Extent& extent, Buffer& buffer) override {
    const uint64_t size = extent.end - extent.begin;
    make_room(size);
    buffer.data.resize(buffer.data.size() + size);
    download(std::span(buffer.data).last(size), extent.begin);
  }

  const ir::Program& program_;
  CUmodule module_;
  uint64_t room_;
  TextureParameters textures_;
  Allocations allocations_;
  std::map<std::string_view, int> uses_of_name_;
  std::map<const ir::Variable*, Extent> variables_;
};

}  // namespace

std::vector<Origin> copy_inputs(const LaunchRequest& request, const std::string& name, const Code& code,
                                uint64_t most_bytes, crosscheck::ObservedLaunch& observed) {
  const ir::Function* const kernel = code.program->function_named(name);
  if (kernel == nullptr || !kernel->is_kernel) throw Unchecked{"no PTX", true};
  const CUfunction function = function_of(request.handle);
  const std::vector<Bytes> arguments = arguments_of(request, *kernel);
  const KernelCall call{.grid = request.grid,
                        .block = request.block,
                        .shared_bytes = request.shared_bytes,
                        .arguments = arguments,
                        .cluster = cluster_of(request, function, *kernel),
                        .cooperative = request.cooperative};
  return GpuSnapshotTaker(*code.program, *kernel, PTXRUN_ASK(cuFuncGetModule, function), most_bytes)
      .take(call, observed);
}

/// A framework's allocations are large, and one kernel changes little of them.
void copy_changes(std::span<const Origin> origins, crosscheck::ObservedLaunch& observed) {
  constexpr size_t kPieceBytes = size_t{1} << 20;
  Bytes piece;
  for (size_t i = 0; i < origins.size(); ++i) {
    const auto& [extent, array] = origins[i];
    if (array && observed.launch.buffers[i].backs_surface) observed.changes.push_back({i, 0, download_array(*array)});
    if (array) continue;
    const Bytes& before = observed.launch.buffers[i].data;
    for (size_t at = extent.begin - observed.addresses[i]; at < before.size(); at += kPieceBytes) {
      piece.resize(std::min(kPieceBytes, before.size() - at));
      download(piece, observed.addresses[i] + at);
      if (std::memcmp(piece.data(), &before[at], piece.size()) != 0)
        observed.changes.push_back({i, at, std::exchange(piece, {})});
    }
  }
}

}  // namespace ptxrun::agent
