// Kernels whose body is host code. Each is an empty PTX kernel, so that graphs and the calls that inspect kernels need
// not know of them. Its first parameter is the body, and its second the body's arguments.
#include "dropin/driver/host_kernels.h"

#include <fmt/format.h>

#include <set>

#include "dropin/driver/checks/findings.h"
#include "dropin/driver/checks/unwritten.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/modules.h"
#include "dropin/driver/order/accesses.h"
#include "dropin/driver/peers.h"
#include "dropin/driver/settings.h"
#include "dropin/host_kernel.h"
#include "interp/machine/address_names.h"
#include "interp/machine/worker_pool.h"
#include "support/float_environment.h"

namespace ptxrun::dropin {
namespace {

struct HostKernels {
  std::map<std::pair<std::string, size_t>, CUkernel> by_name_and_size;
  std::set<CUkernel> all;
};

class CheckedAccess final : public DeviceAccess {
 public:
  explicit CheckedAccess(const CUfunc_st& function) : accesses(function.name), function_(function) {
    const ops::Options& options = function.module->options;
    is_sanitizing = options.observed;
    cores = options.cores != 0 ? options.cores : machine::available_cores();
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): a bad count of devices has already made cuInit fail.
  std::byte* locate(const char* operand, CUdeviceptr address, size_t size, size_t alignment, bool writes,
                    bool on_any_device) noexcept override {
    const machine::Region region = device_memory().region_spanning(address, size);
    const auto fault = [&](CUresult error, FaultKind kind, std::string_view detail) {
      end_with(error, fmt::format("{}: {} of {}, which spans {} bytes at {:#x}, {}", name_of(kind),
                                  writes ? "write" : "read", operand, size, address, detail));
      return nullptr;
    };
    if (const std::string why = why_unreachable_from(*function_.module->context, address, size, writes);
        !on_any_device && !why.empty())
      return fault(CUDA_ERROR_ILLEGAL_ADDRESS, FaultKind::kOutOfBounds, why);
    if (!region.contains(address, size)) {
      const bool starts_inside = region.contains(address, 1);
      return fault(CUDA_ERROR_ILLEGAL_ADDRESS, FaultKind::kOutOfBounds,
                   (starts_inside ? "and whose last byte is " : "") +
                       machine::describe_address(device_memory(), starts_inside ? address + size - 1 : address));
    }
    if (writes && !region.writable) return fault(CUDA_ERROR_ILLEGAL_ADDRESS, FaultKind::kOutOfBounds, "is read-only");
    if (address % alignment != 0)
      return fault(CUDA_ERROR_MISALIGNED_ADDRESS, FaultKind::kMisaligned,
                   fmt::format("is not aligned to {}", alignment));
    return region.at(address);
  }

  void note_read(const char* operand, CUdeviceptr address, size_t size) noexcept override {
    if (!is_sanitizing) return;
    with_memory_left([&] {
      accesses.read(address, size);
      for_each_unwritten(address, size, [&](uint64_t offset, uint64_t /*count*/) {
        if (unwritten_operands_.insert(operand).second)
          report_unwritten(fmt::format("{}, for {},", function_.name, operand), address + offset);
      });
    });
  }

  void note_written(CUdeviceptr address, size_t size) noexcept override {
    with_memory_left([&] {
      accesses.write(address, size);
      mark_written(address, size);
    });
  }

  void fail(const char* why) noexcept override {
    with_memory_left([&] { end_with(CUDA_ERROR_LAUNCH_FAILED, why); });
  }

  Accesses accesses;
  CUresult result = CUDA_SUCCESS;
  bool is_out_of_memory = false;  ///< The sanitizer was, and its exception could not pass through the body.

 private:
  // NOLINTNEXTLINE(bugprone-exception-escape): a bad setting has already made cuInit fail.
  void with_memory_left(const auto& work) noexcept try { work(); } catch (const std::bad_alloc&) {
    is_out_of_memory = true;
  }

  void end_with(CUresult error, std::string_view message) {
    flush_printed(*function_.module->context);
    report_finding(fmt::format("{}: {}\n", function_.name, message));
    result = error;
  }

  const CUfunc_st& function_;
  std::set<std::string_view> unwritten_operands_;
};

CUresult load_host_kernel(CUkernel& kernel, const char* name, size_t size) {
  static std::mutex loading;
  const std::scoped_lock lock(loading);
  CUkernel& kept = the<HostKernels>().by_name_and_size[{name, size}];
  if (kept == nullptr) {
    const std::string ptx = fmt::format(
        ".version 7.0\n.target sm_50\n.address_size 64\n"
        ".visible .entry {}(.param .u64 body, .param .align 8 .b8 arguments[{}]) {{ ret; }}\n",
        name, size);
    CUlibrary library = nullptr;
    CUresult result = cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    if (result == CUDA_SUCCESS) result = cuLibraryGetKernel(&kept, library, name);
    if (result != CUDA_SUCCESS) return result;
    at_any_time([&] { the<HostKernels>().all.insert(kept); });
  }
  kernel = kept;
  return CUDA_SUCCESS;
}

}  // namespace

bool run_if_host_kernel(const KernelLaunch& launch) {
  if (!the<HostKernels>().all.contains(launch.function->in_library)) return false;
  const DefaultFloatEnvironment environment;
  CheckedAccess device(*launch.function);
  load_as<HostKernelBody*>(launch.arguments[0].data())(launch.arguments[1].data(), device);
  if (device.is_out_of_memory) throw std::bad_alloc();
  require(device.result == CUDA_SUCCESS, device.result);
  device.accesses.finish();
  return true;
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult ptxrunLaunchHostKernel(const char* name, HostKernelBody* body, const void* arguments, size_t size,
                                CUstream stream) {
  CUkernel kernel = nullptr;
  if (const CUresult result = load_host_kernel(kernel, name, size); result != CUDA_SUCCESS) return result;
  std::array pointers = {static_cast<void*>(&body), const_cast<void*>(arguments)};
  return cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), 1, 1, 1, 1, 1, 1, 0, stream, pointers.data(), nullptr);
}
