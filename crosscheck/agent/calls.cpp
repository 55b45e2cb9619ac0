#include "crosscheck/agent/calls.h"

#include <algorithm>

#include "crosscheck/agent/graphs.h"
#include "crosscheck/agent/tensor_maps.h"
#include "dropin/tensor_map_calls.h"
#include "support/files.h"

namespace ptxrun::agent {
namespace {

/// The call's first arguments. CUPTI's own structures for them need the cuda.h of CUPTI's release.
template <class... Types>
std::tuple<Types...> first_arguments(const Call& call) {
  size_t offset = 0;
  const auto next = [&]<class T>(std::type_identity<T>) {
    using Raw = std::array<std::byte, sizeof(T)>;  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
    const size_t start = align_up(offset, alignof(T));
    offset = start + sizeof(Raw);
    return std::bit_cast<T>(load_as<Raw>(static_cast<const std::byte*>(call.packed) + start));
  };
  return {next(std::type_identity<Types>())...};
}

template <class... Types>
std::tuple<Types...> arguments_like(CUresult (* /*function*/)(Types...), const Call& call) {
  return first_arguments<Types...>(call);
}

/// It takes only the function's type, so that the agent loads with a driver that lacks the function.
template <class Function>
auto arguments_of(const Call& call) {
  return arguments_like(static_cast<Function*>(nullptr), call);
}

CUstream stream_in(const Call& call, CUstream stream) {
  return stream == nullptr && call.is_per_thread ? CU_STREAM_PER_THREAD : stream;
}

std::unique_ptr<Attendant> launch_kernel(const Call& call) {
  const auto [function, x, y, z, width, height, depth, shared, stream, parameters, extra] =
      arguments_of<decltype(cuLaunchKernel)>(call);
  return attend_launch(
      {function, {x, y, z}, {width, height, depth}, shared, stream_in(call, stream), parameters, extra});
}

std::unique_ptr<Attendant> launch_cooperatively(const Call& call) {
  const auto [function, x, y, z, width, height, depth, shared, stream, parameters] =
      arguments_of<decltype(cuLaunchCooperativeKernel)>(call);
  return attend_launch(
      {function, {x, y, z}, {width, height, depth}, shared, stream_in(call, stream), parameters, nullptr, {}, true});
}

std::unique_ptr<Attendant> launch_with_attributes(const Call& call) {
  const auto [config, function, parameters, extra] = arguments_of<decltype(cuLaunchKernelEx)>(call);
  if (config == nullptr) return nullptr;
  LaunchRequest request{function,
                        {config->gridDimX, config->gridDimY, config->gridDimZ},
                        {config->blockDimX, config->blockDimY, config->blockDimZ},
                        config->sharedMemBytes,
                        stream_in(call, config->hStream),
                        parameters,
                        extra};
  for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs))
    request.take_attribute(attribute.id, attribute.value);
  return attend_launch(request);
}

void count_deprecated_launch(const Call& call) {
  Kernel& kernel = the<Kernels>().kernel_of(std::get<0>(first_arguments<CUfunction>(call)));
  if (the<Ledger>().take(kernel)) the<Ledger>().skip(kernel, {"it is launched by a deprecated call"});
}

std::unique_ptr<Attendant> launch_graph(const Call& call) {
  const auto [executable, stream] = arguments_of<decltype(cuGraphLaunch)>(call);
  return the<Graphs>().attend_launch(executable, stream_in(call, stream));
}

/// A capture also ends when its call fails.
class CaptureEnd final : public Attendant {
 public:
  explicit CaptureEnd(CUstream stream) : stream_(stream) {}
  void finish(bool /*has_succeeded*/) override {
    if (!is_being_captured(stream_)) --open_captures;
  }

 private:
  CUstream stream_;
};

std::unique_ptr<Attendant> end_capture(const Call& call) {
  const CUstream stream = stream_in(call, std::get<0>(first_arguments<CUstream>(call)));
  return is_being_captured(stream) ? std::make_unique<CaptureEnd>(stream) : nullptr;
}

void load_image(const Call& call) {
  const auto [handle, image] = first_arguments<void**, const void*>(call);
  the<Kernels>().load(*handle, image);
}

void load_file(const Call& call) {
  const auto [handle, path] = first_arguments<void**, const char*>(call);
  the<Kernels>().load_file(*handle, path);
}

void unload(const Call& call) { the<Kernels>().unload(std::get<0>(first_arguments<void*>(call))); }

void get_function_of_kernel(const Call& call) {
  const auto [function, kernel] = arguments_of<decltype(cuKernelGetFunction)>(call);
  the<Kernels>().share(PTXRUN_ASK(cuFuncGetModule, *function), PTXRUN_ASK(cuKernelGetLibrary, kernel));
}

void get_kernel_of_library(const Call& call) {
  const auto [kernel, library, name] = arguments_of<decltype(cuLibraryGetKernel)>(call);
  the<Kernels>().name(*kernel, library, name);
}

void get_module_of_library(const Call& call) {
  const auto [module, library] = arguments_of<decltype(cuLibraryGetModule)>(call);
  the<Kernels>().share(*module, library);
}

void link_data(const Call& call) {
  const auto [link, type, data, size] = first_arguments<CUlinkState, CUjitInputType, const char*, size_t>(call);
  the<Kernels>().add_to_link(link, type, type == CU_JIT_INPUT_PTX ? std::string(data) : std::string(data, size));
}

void link_file(const Call& call) {
  const auto [link, type, path] = first_arguments<CUlinkState, CUjitInputType, const char*>(call);
  the<Kernels>().add_to_link(link, type, read_file(path));
}

void complete_link(const Call& call) {
  const auto [link, cubin] = first_arguments<CUlinkState, void**>(call);
  the<Kernels>().complete_link(link, *cubin);
}

void destroy_link(const Call& call) { the<Kernels>().destroy_link(std::get<0>(first_arguments<CUlinkState>(call))); }

TensorMaps::Bits bits_of(const CUtensorMap* map) { return std::as_bytes(std::span<const CUtensorMap, 1>(map, 1)); }

template <class Encode, auto Describe>
void encode_tensor_map(const Call& call) {
  std::apply([](CUtensorMap* encoded, auto... rest) { the<TensorMaps>().add(bits_of(encoded), Describe(rest...)); },
             arguments_of<Encode>(call));
}

class AddressReplacement final : public Attendant {
 public:
  AddressReplacement(const CUtensorMap* encoded, const isa::TensorMap& map) : encoded_(encoded), map_(map) {}
  void finish(bool has_succeeded) override {
    if (has_succeeded) the<TensorMaps>().add(bits_of(encoded_), map_);
  }

 private:
  const CUtensorMap* encoded_;
  isa::TensorMap map_;
};

std::unique_ptr<Attendant> replace_address(const Call& call) {
  const auto [encoded, address] = arguments_of<decltype(cuTensorMapReplaceAddress)>(call);
  std::optional<isa::TensorMap> map = encoded != nullptr ? the<TensorMaps>().find(bits_of(encoded)) : std::nullopt;
  if (!map) return nullptr;
  map->address = std::bit_cast<uint64_t>(address);
  return std::make_unique<AddressReplacement>(encoded, *map);
}

void instantiate(const Call& call) {
  const auto [executable, graph] = first_arguments<CUgraphExec*, CUgraph>(call);
  the<Graphs>().instantiate(*executable, graph);
}

void update_graph(const Call& call) {
  const auto [executable, graph] = first_arguments<CUgraphExec, CUgraph>(call);
  the<Graphs>().update(executable, graph);
}

template <class Parameters>
void repeat_on_copy(CUresult (*set)(CUgraphNode, Parameters*), const Call& call) {
  const auto arguments = first_arguments<CUgraphExec, CUgraphNode, Parameters*>(call);
  the<Graphs>().change(std::get<0>(arguments), std::get<1>(arguments),
                       [&](CUgraphNode copy) { return set(copy, std::get<2>(arguments)); });
}
template <auto Set>
void set_node(const Call& call) {
  repeat_on_copy(Set, call);
}

void change_graph_unseen(const Call& call) {
  the<Graphs>().change(std::get<0>(first_arguments<CUgraphExec>(call)), nullptr, {});
}

void enable_node(const Call& call) {
  const auto [executable, node, is_enabled] = arguments_of<decltype(cuGraphNodeSetEnabled)>(call);
  the<Graphs>().enable(executable, node, is_enabled != 0);
}

void destroy_graph(const Call& call) { the<Graphs>().destroy(std::get<0>(first_arguments<CUgraphExec>(call))); }

/// A name that ends in a star stands for all that begin so. The first that fits is taken.
const auto kInterests = std::to_array<std::pair<std::string_view, Interest>>({
    {"cuLaunchKernel", {true, launch_kernel}},
    {"cuLaunchKernelEx", {true, launch_with_attributes}},
    {"cuLaunchCooperativeKernel", {true, launch_cooperatively}},
    {"cuLaunch", {true, nullptr, count_deprecated_launch}},
    {"cuLaunchGrid*", {true, nullptr, count_deprecated_launch}},
    {"cuGraphLaunch", {true, launch_graph}},
    {"cuStreamBeginCapture*", {true, nullptr, [](const Call& /*call*/) { ++open_captures; }}},
    {"cuStreamEndCapture", {false, end_capture}},
    {"cuLaunch*", {true}},
    {"cuMemcpy*", {true}},
    {"cuMemset*", {true}},
    {"cuMemFree*", {true}},
    {"cuMemUnmap", {true}},
    {"cuMemHostUnregister", {true}},
    {"cuStreamWriteValue*", {true}},
    {"cuStreamBatchMemOp*", {true}},
    {"cuStreamAddCallback", {true}},

    {"cuModuleLoad", {false, nullptr, load_file}},
    {"cuModuleLoad*", {false, nullptr, load_image}},
    {"cuLibraryLoadFromFile", {false, nullptr, load_file}},
    {"cuLibraryLoadData", {false, nullptr, load_image}},
    {"cuModuleUnload", {true, nullptr, unload}},
    {"cuLibraryUnload", {true, nullptr, unload}},
    {"cuKernelGetFunction", {false, nullptr, get_function_of_kernel}},
    {"cuLibraryGetKernel", {false, nullptr, get_kernel_of_library}},
    {"cuLibraryGetModule", {false, nullptr, get_module_of_library}},
    {"cuLinkAddData*", {false, nullptr, link_data}},
    {"cuLinkAddFile*", {false, nullptr, link_file}},
    {"cuLinkComplete", {false, nullptr, complete_link}},
    {"cuLinkDestroy", {false, nullptr, destroy_link}},

    {"cuTensorMapEncodeTiled",
     {false, nullptr, encode_tensor_map<decltype(cuTensorMapEncodeTiled), dropin::tiled_map>}},
    {"cuTensorMapEncodeIm2col",
     {false, nullptr, encode_tensor_map<decltype(cuTensorMapEncodeIm2col), dropin::im2col_map>}},
    {"cuTensorMapEncodeIm2colWide",
     {false, nullptr, encode_tensor_map<decltype(cuTensorMapEncodeIm2colWide), dropin::wide_im2col_map>}},
    {"cuTensorMapReplaceAddress", {false, replace_address}},

    {"cuGraphInstantiate*", {false, nullptr, instantiate}},
    {"cuGraphExecUpdate*", {false, nullptr, update_graph}},
    {"cuGraphExecDestroy", {false, nullptr, destroy_graph}},
    {"cuGraphNodeSetEnabled", {false, nullptr, enable_node}},
    {"cuGraphExecKernelNodeSetParams_v2", {false, nullptr, set_node<cuGraphKernelNodeSetParams>}},
    {"cuGraphExecMemcpyNodeSetParams", {false, nullptr, set_node<cuGraphMemcpyNodeSetParams>}},
    {"cuGraphExecMemsetNodeSetParams", {false, nullptr, set_node<cuGraphMemsetNodeSetParams>}},
    {"cuGraphExecHostNodeSetParams", {false, nullptr, set_node<cuGraphHostNodeSetParams>}},
    {"cuGraphExecNodeSetParams", {false, nullptr, set_node<cuGraphNodeSetParams>}},
    {"cuGraphExecGet*", {}},
    {"cuGraphExec*", {false, nullptr, change_graph_unseen}},
});

}  // namespace

std::optional<Interest> interest_in(std::string_view name) {
  for (const auto& [pattern, interest] : kInterests) {
    if (pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern)
      return interest;
  }
  return std::nullopt;
}

void on_context_destroyed(CUcontext context) {
  the<Watchdog>().forget(context);
  the<Graphs>().forget(context);
  the<Kernels>().forget_handles();
}

}  // namespace ptxrun::agent
