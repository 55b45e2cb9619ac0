#include "gpu/driver.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gpu/driver_textures.h"
#include "grammar/source.h"
#include "support/errors.h"
#include "support/text.h"

namespace ptxrun {
namespace {

constexpr size_t kStackBytes = size_t{8} << 10;

/// The options of a compilation, and the log that it fills.
class JitOptions {
 public:
  explicit JitOptions(std::optional<unsigned> level)
      // Naming a level above 0 makes the driver refuse debug PTX, so the default is left unsaid.
      : count(level && *level != 4 ? 3 : 2),
        values{log_.data(), as_value(log_.size() - 1), as_value(level.value_or(0))} {}

  std::string_view log() const { return trim(log_.data()); }

 private:
  static void* as_value(size_t number) { return std::bit_cast<void*>(number); }
  std::array<char, 4096> log_{};

 public:
  unsigned count;
  std::array<CUjit_option, 3> keys = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                                      CU_JIT_OPTIMIZATION_LEVEL};
  std::array<void*, 3> values;
};

/// As the interpreter reads it: with no byte-order mark.
std::string clean_text(const PtxFile& file) { return std::string(Source(file.name, file.text).text()); }

bool mentions(const Launch& launch, std::string_view word) {
  return std::ranges::any_of(launch.files, [&](const PtxFile& file) { return contains(file.text, word); });
}

std::vector<CUlaunchAttribute> attributes_of(const Launch& launch) {
  std::vector<CUlaunchAttribute> attributes;
  if (launch.cluster) {
    attributes.emplace_back().id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes.back().value.clusterDim = {launch.cluster->x, launch.cluster->y, launch.cluster->z};
  }
  if (launch.cooperative) {
    attributes.emplace_back().id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes.back().value.cooperative = 1;
  }
  return attributes;
}

}  // namespace

struct Driver::Api : DriverLibrary {
  std::string open_device() const {
    CUdevice device = 0;
    CUcontext context = nullptr;
    std::array<char, 256> name{};
    int version = 0;
    PTXRUN_CALL(cuInit, 0U);
    PTXRUN_CALL(cuDeviceGet, &device, 0);
    PTXRUN_CALL(cuDevicePrimaryCtxRetain, &context, device);
    PTXRUN_CALL(cuCtxSetCurrent, context);
    // A driver that only launches will do.
    if (dlsym(library, "cuDeviceGetName") == nullptr || dlsym(library, "cuDriverGetVersion") == nullptr) return "GPU";
    PTXRUN_CALL(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
    PTXRUN_CALL(cuDriverGetVersion, &version);
    return fmt::format("{}, CUDA {}.{}", name.data(), version / 1000, version % 1000 / 10);
  }

  /// The driver cannot size the stack for recursion or alloca, and its default is only 1 KiB.
  void make_room_for_calls(const Launch& launch) const {
    if ((mentions(launch, "call") || mentions(launch, "alloca")) && dlsym(library, "cuCtxSetLimit") != nullptr) {
      PTXRUN_CALL(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, kStackBytes);
    }
  }

  CUmodule load(const std::vector<PtxFile>& files, JitOptions& jit) const {
    CUmodule module = nullptr;
    if (files.size() == 1) {
      PTXRUN_CALL(cuModuleLoadDataEx, &module, clean_text(files.front()).c_str(), jit.count, jit.keys.data(),
                  jit.values.data());
      return module;
    }
    CUlinkState link = nullptr;
    PTXRUN_CALL(cuLinkCreate, jit.count, jit.keys.data(), jit.values.data(), &link);
    for (const PtxFile& file : files) {
      std::string text = clean_text(file);
      PTXRUN_CALL(cuLinkAddData, link, CU_JIT_INPUT_PTX, text.data(), text.size() + 1, file.name.c_str(), 0U, nullptr,
                  nullptr);
    }
    void* image = nullptr;
    size_t size = 0;
    PTXRUN_CALL(cuLinkComplete, link, &image, &size);
    PTXRUN_CALL(cuModuleLoadData, &module, image);
    PTXRUN_CALL(cuLinkDestroy, link);
    return module;
  }

  uint64_t upload(const Bytes& data) const {
    CUdeviceptr address = 0;
    PTXRUN_CALL(cuMemAlloc, &address, std::max<size_t>(data.size(), 1));
    PTXRUN_CALL(cuMemcpyHtoD, address, data.data(), data.size());
    return address;
  }

  /// What it allocates goes after the buffers in `addresses`.
  Bytes make(const TensorMapArgument& argument, std::vector<uint64_t>& addresses) const {
    const isa::TensorMap& map = argument.map;
    const auto type = static_cast<CUtensorMapDataType>(isa::TensorMap::kElements[map.element].driver_code);
    auto* const address = std::bit_cast<void*>(addresses[argument.buffer] + map.address);
    const auto interleave = static_cast<CUtensorMapInterleave>(map.interleave);
    const auto swizzle = static_cast<CUtensorMapSwizzle>(map.swizzle);
    const auto fill = static_cast<CUtensorMapFloatOOBfill>(map.fills_with_nan);
    CUtensorMap encoded{};
    if (map.is_im2col) {
      PTXRUN_CALL(cuTensorMapEncodeIm2col, &encoded, type, map.rank, address, map.sizes.data(), map.strides.data(),
                  map.lower_corner.data(), map.upper_corner.data(), map.box[0], map.pixels, map.steps.data(),
                  interleave, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
    } else {
      PTXRUN_CALL(cuTensorMapEncodeTiled, &encoded, type, map.rank, address, map.sizes.data(), map.strides.data(),
                  map.box.data(), map.steps.data(), interleave, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
    }
    const Bytes bytes = bytes_holding(encoded);
    return argument.by_address ? bytes_holding(addresses.emplace_back(upload(bytes))) : bytes;
  }

  void start(CUmodule module, const Launch& launch, std::vector<uint64_t>& addresses, DriverTextures& textures) const {
    CUfunction function = nullptr;
    PTXRUN_CALL(cuModuleGetFunction, &function, module, launch.kernel.c_str());
    if (launch.shared_bytes != 0) {
      PTXRUN_CALL(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                  static_cast<int>(launch.shared_bytes));
    }
    if (launch.cluster || mentions(launch, ".reqnctapercluster"))
      PTXRUN_CALL(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    std::vector<Bytes> values = launch.argument_bytes(std::vector(addresses), [&](const DeviceObject& object) {
      const auto* const texture = std::get_if<TextureArgument>(&object);
      return texture != nullptr ? bytes_holding(textures.make(*texture))
                                : make(std::get<TensorMapArgument>(object), addresses);
    });
    for (const Binding& binding : launch.bindings) textures.bind(module, binding);
    std::vector<void*> pointers;
    pointers.reserve(values.size());
    for (Bytes& value : values) pointers.push_back(value.data());
    const Dim3 grid = launch.grid;
    const Dim3 block = launch.block;
    std::vector<CUlaunchAttribute> attributes = attributes_of(launch);
    if (attributes.empty()) {
      return PTXRUN_CALL(cuLaunchKernel, function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                         launch.shared_bytes, nullptr, pointers.data(), nullptr);
    }

    const CUlaunchConfig config{grid.x,
                                grid.y,
                                grid.z,
                                block.x,
                                block.y,
                                block.z,
                                launch.shared_bytes,
                                nullptr,
                                attributes.data(),
                                static_cast<unsigned>(attributes.size())};
    PTXRUN_CALL(cuLaunchKernelEx, &config, function, pointers.data(), nullptr);
  }

  std::vector<Bytes> finish(CUmodule module, const Launch& launch, std::span<const uint64_t> addresses,
                            DriverTextures& textures) const {
    PTXRUN_CALL(cuCtxSynchronize);
    std::vector<Bytes> results;
    for (size_t i = 0; i < launch.buffers.size(); ++i) {
      Bytes& data = results.emplace_back(launch.buffers[i].data.size());
      PTXRUN_CALL(cuMemcpyDtoH, data.data(), addresses[i], data.size());
    }
    textures.finish(results);
    for (const uint64_t address : addresses) PTXRUN_CALL(cuMemFree, address);
    PTXRUN_CALL(cuModuleUnload, module);
    return results;
  }
};

Driver::Driver(DriverOptions options) : api_(std::make_unique<Api>()), options_(std::move(options)) {
  api_->library = dlopen(options_.library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (api_->library == nullptr) throw CannotRunHere(fmt::format("no GPU: {}", dlerror()));
  try {
    name_ = api_->open_device();
  } catch (const CallFailed& failure) {
    throw CannotRunHere("no GPU: " + failure.message);
  }
}

Driver::~Driver() = default;

Outcome Driver::run(const Launch& launch) {
  JitOptions jit(options_.jit_level);
  Outcome outcome{.status = Outcome::Status::kRejected, .device = name_};
  try {
    api_->make_room_for_calls(launch);
    CUmodule module = api_->load(launch.files, jit);
    std::vector<uint64_t> addresses;
    addresses.reserve(launch.buffers.size());
    for (const Buffer& buffer : launch.buffers) addresses.push_back(api_->upload(buffer.data));
    DriverTextures textures(*api_, launch, addresses);
    api_->start(module, launch, addresses, textures);
    outcome.status = Outcome::Status::kFaulted;
    outcome.buffers = api_->finish(module, launch, addresses, textures);
    outcome.status = Outcome::Status::kFinished;
  } catch (const CallFailed& failure) {
    outcome.message = jit.log().empty() ? failure.message : fmt::format("{}: {}", failure.message, jit.log());
  }
  return outcome;
}

}  // namespace ptxrun
