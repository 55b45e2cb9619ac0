// What streams and graphs are made of.
#pragma once

#include <variant>

#include "dropin/driver/queues.h"
#include "support/bytes.h"
#include "support/dim3.h"

namespace ptxrun::dropin {

using LaunchAttributes = std::map<CUlaunchAttributeID, CUlaunchAttributeValue>;

struct KernelLaunch {
  std::shared_ptr<CUfunc_st> function;
  Dim3 grid;
  Dim3 block;
  uint32_t shared_bytes = 0;
  std::vector<Bytes> arguments;
  LaunchAttributes attributes = {};
  CallSite node_site = {};  ///< In a graph, the call that made or last changed its node.

  /// An attribute that has not been set is all zeros.
  CUlaunchAttributeValue attribute(CUlaunchAttributeID id) const {
    return attributes.contains(id) ? attributes.at(id) : CUlaunchAttributeValue{};
  }
};

struct Copy {
  CUDA_MEMCPY3D shape;
  std::shared_ptr<const Bytes> staged = {};  ///< The source, where the program may reuse its own memory at once.
  bool is_from_kernel = false;               ///< Then it may use the heap of malloc.
};

using Memset = CUDA_MEMSET_NODE_PARAMS;
using HostCall = CUDA_HOST_NODE_PARAMS;
using MemoryOperations = std::vector<CUstreamBatchMemOpParams>;
using Work = std::variant<KernelLaunch, Copy, Memset, HostCall, MemoryOperations>;

// These refuse work that cannot be done.
void check(const KernelLaunch& launch);
void check(const Copy& copy);
void check(const Memset& fill);
void check(const HostCall& call);
void check(const MemoryOperations& operations);

// Only a stream's task may call these.
void perform(const KernelLaunch& launch);
void perform(const Copy& copy);
void perform(const Memset& fill);
void perform(const HostCall& call);
/// Does nothing once the context has had a fault.
void perform(CUctx_st& context, const Work& work);

/// Checks the work, and adds it to the stream.
void enqueue(CUstream_st& stream, Work work);
/// For a call with nothing to do, which still follows and holds up other work as the stream's work does.
void take_turn(CUstream_st& stream);

}  // namespace ptxrun::dropin
