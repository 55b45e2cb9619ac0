// The part of the CUDA runtime that kernels call: dynamic parallelism, and the conditions of graphs.
#pragma once

#include "dropin/driver/launches.h"

namespace ptxrun::dropin {

/// Serves one launch. Children may start as late as their parent's end, so one queue serves for all its streams.
class DeviceRuntime {
 public:
  struct Call {
    const machine::Step& step;
    uint32_t thread;
    std::span<const Uint128> arguments;

    uint64_t operator[](size_t index) const;
    Dim3 extent(size_t index) const;
    /// The structure that an argument points to, or is.
    template <class T>
    T structure(size_t index) const;
    /// Stores through the pointer that is the first argument.
    template <class T>
    void give(T value, size_t offset = 0) const;
  };

  explicit DeviceRuntime(CUmod_st& module) : module_(module) {}

  /// Throws ThreadFault.
  uint64_t call(std::string_view name, const Call& call);

  std::deque<Work> children;
  std::deque<Work> tail;  ///< Tail launches, which run after the children.

 private:
  /// Nothing if it is not implemented. An error is thrown as an ApiError, whose number is then the runtime's.
  std::optional<uint64_t> answer(std::string_view name, const Call& call);
  std::optional<uint64_t> answer_query(std::string_view name, const Call& call);
  std::optional<uint64_t> answer_about_launches(std::string_view name, const Call& call);
  std::optional<uint64_t> answer_about_memory(std::string_view name, const Call& call);

  CUfunc_st& kernel_at(uint64_t address);
  KernelLaunch launch_from(uint64_t kernel, const Call& call, size_t first_size);
  uint64_t new_buffer(uint64_t size, KernelLaunch launch = {});
  uint64_t launch(KernelLaunch launch, uint64_t buffer, uint64_t stream);
  uint64_t add(Work work, uint64_t stream);

  CUmod_st& module_;
  std::deque<machine::OwnedAllocation> buffers_;
  std::map<uint64_t, KernelLaunch> launches_;  ///< By the address of the buffer for their parameters.
  std::map<std::pair<uint64_t, uint32_t>, CUresult> last_errors_;  ///< By block and thread.
};

}  // namespace ptxrun::dropin
