// What the runtime describes in other terms than the driver: copies, formats, samplers, nodes and errors.
#include <cstring>

#include "tests/dropin/programs/expect.cuh"

namespace {

constexpr int kWidth = 5, kHeight = 4, kDepth = 3;

__global__ void store(int* to, int value) { to[threadIdx.x] = value; }
__global__ void sample(cudaTextureObject_t texture, float* to) { *to = tex2D<float>(texture, 0.5F, 0.5F); }

template <class T>
T* managed(size_t count) {
  T* memory = nullptr;
  EXPECT_OK(cudaMallocManaged(&memory, count * sizeof(T)));
  EXPECT_OK(cudaMemset(memory, 0, count * sizeof(T)));
  EXPECT_OK(cudaDeviceSynchronize());
  return memory;
}

template <class T>
cudaArray_t array_of(cudaExtent extent) {
  const cudaChannelFormatDesc channels = cudaCreateChannelDesc<T>();
  cudaArray_t array = nullptr;
  EXPECT_OK(cudaMalloc3DArray(&array, &channels, extent));
  cudaChannelFormatDesc found;
  EXPECT_OK(cudaGetChannelDesc(&found, array));
  EXPECT(std::memcmp(&found, &channels, sizeof found) == 0);
  return array;
}

void linear_copies_run_across_rows() {
  cudaArray_t wide = array_of<char>({kWidth, kHeight, 0}), narrow = array_of<char>({3, 4, 0});
  EXPECT_OK(cudaMemcpyToArray(wide, 0, 0, "....................", 20, cudaMemcpyHostToDevice));
  EXPECT_OK(cudaMemcpyToArray(wide, 3, 1, "abcdefghi", 9, cudaMemcpyHostToDevice));
  char text[21] = {};
  EXPECT_OK(cudaMemcpy2DFromArray(text, kWidth, wide, 0, 0, kWidth, kHeight, cudaMemcpyDeviceToHost));
  EXPECT(std::strcmp(text, "........abcdefghi...") == 0);
  EXPECT_OK(cudaMemcpyArrayToArray(narrow, 1, 0, wide, 4, 1, 8));
  EXPECT_OK(cudaMemcpyFromArray(text, narrow, 2, 0, 7, cudaMemcpyDefault));
  EXPECT(std::strcmp(text, "cdefghi.abcdefghi...") == 0);
  EXPECT_ERROR(cudaErrorInvalidValue, cudaMemcpyToArray(wide, 3, 3, text, 3, cudaMemcpyHostToDevice));
  EXPECT_ERROR(cudaErrorInvalidMemcpyDirection, cudaMemcpyToArray(wide, 0, 0, text, 3, cudaMemcpyDeviceToHost));
  EXPECT_ERROR(cudaErrorInvalidPitchValue, cudaMemcpy2DFromArray(text, 2, wide, 0, 0, 3, 2, cudaMemcpyDeviceToHost));
}

// An array's positions count elements, and those of memory count bytes.
void boxes_count_in_two_units() {
  int whole[kDepth][kHeight][kWidth];
  for (int index = 0; index < kDepth * kHeight * kWidth; ++index) whole[index / 20][index / 5 % 4][index % 5] = index;
  cudaMemcpy3DParms in = {};
  in.srcPtr = {whole, sizeof whole[0][0], kWidth, kHeight};
  in.extent = {kWidth, kHeight, kDepth};
  in.dstArray = array_of<int>(in.extent);
  in.kind = cudaMemcpyHostToDevice;
  EXPECT_OK(cudaMemcpy3D(&in));

  int* part = managed<int>(6);
  cudaMemcpy3DParms out = {};
  out.srcArray = in.dstArray;
  out.srcPos = {2, 3, 1};
  out.dstPtr = {part, 3 * sizeof(int), 3, 1};
  out.dstPos = {sizeof(int), 0, 0};
  out.extent = {2, 1, 2};
  out.kind = cudaMemcpyDeviceToDevice;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaMemcpy3DParms found = {};
  EXPECT_OK(cudaGraphCreate(&graph, 0));
  EXPECT_OK(cudaGraphAddMemcpyNode(&node, graph, nullptr, 0, &out));
  EXPECT_OK(cudaGraphMemcpyNodeGetParams(node, &found));
  EXPECT(found.kind == out.kind);
  EXPECT_OK(cudaMemcpy3D(&found));
  EXPECT_OK(cudaMemset3D(out.dstPtr, 0xFF, {sizeof(int), 1, 2}));
  EXPECT_OK(cudaDeviceSynchronize());
  const int expected[] = {-1, 37, 38, -1, 57, 58};
  EXPECT(std::memcmp(part, expected, sizeof expected) == 0);

  out.srcPtr = in.srcPtr;
  EXPECT_ERROR(cudaErrorInvalidValue, cudaMemcpy3D(&out));
}

void samplers_come_back_as_given() {
  cudaResourceDesc resource = {cudaResourceTypeArray, {{array_of<unsigned char>({2, 1, 0})}}};
  EXPECT_OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, "\x00\xFF", 2, 2, 1, cudaMemcpyHostToDevice));
  cudaTextureDesc sampler = {{cudaAddressModeMirror, cudaAddressModeClamp}, cudaFilterModeLinear};
  sampler.normalizedCoords = 1;
  cudaTextureObject_t texture = 0;
  EXPECT_ERROR(cudaErrorInvalidFilterSetting, cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  sampler.readMode = cudaReadModeNormalizedFloat;
  EXPECT_OK(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
  float* middle = managed<float>(1);
  sample<<<1, 1>>>(texture, middle);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(*middle > 0.49F && *middle < 0.51F);

  cudaTextureDesc found;
  EXPECT_OK(cudaGetTextureObjectTextureDesc(&found, texture));
  EXPECT(found.readMode == sampler.readMode && found.filterMode == sampler.filterMode);
  EXPECT(found.addressMode[0] == cudaAddressModeMirror && found.normalizedCoords == 1 && found.sRGB == 0);

  cudaResourceDesc pitched = {cudaResourceTypePitch2D}, stored;
  auto& rows = pitched.res.pitch2D;
  rows = {nullptr, cudaCreateChannelDesc<short2>(), kWidth, kHeight};
  EXPECT_OK(cudaMallocPitch(&rows.devPtr, &rows.pitchInBytes, kWidth * sizeof(short2), kHeight));
  EXPECT_OK(cudaCreateTextureObject(&texture, &pitched, &sampler, nullptr));
  EXPECT_OK(cudaGetTextureObjectResourceDesc(&stored, texture));
  const auto& [address, channels, width, height, pitch] = stored.res.pitch2D;
  EXPECT(address == rows.devPtr && width == kWidth && height == kHeight && pitch == rows.pitchInBytes);
  EXPECT(std::memcmp(&channels, &rows.desc, sizeof channels) == 0);
}

void nodes_name_kernels_by_their_stubs() {
  int* numbers = managed<int>(4);
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  store<<<1, 2, 0, cudaStreamPerThread>>>(numbers, 9);
  EXPECT_OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  cudaGraphNode_t first = nullptr, second = nullptr;
  size_t count = 1;
  cudaKernelNodeParams kernel;
  EXPECT_OK(cudaGraphGetNodes(graph, &first, &count));
  EXPECT_OK(cudaGraphKernelNodeGetParams(first, &kernel));
  EXPECT(kernel.func == reinterpret_cast<void*>(store) && kernel.blockDim.x == 2);
  kernel.blockDim.x = 3;
  EXPECT_OK(cudaGraphKernelNodeSetParams(first, &kernel));

  cudaGraphNodeParams clear = {cudaGraphNodeTypeMemset};
  clear.memset = {numbers, 0, 4, sizeof(int), 1, 1};
  EXPECT_OK(cudaGraphAddNode(&second, graph, &first, nullptr, 1, &clear));
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaGraphInstantiate(&executable, graph));
  EXPECT_OK(cudaGraphLaunch(executable, nullptr));
  EXPECT_OK(cudaDeviceSynchronize());
  const int expected[] = {4, 9, 9, 0};
  EXPECT(std::memcmp(numbers, expected, sizeof expected) == 0);
}

void nodes_of_any_kind_bring_back_answers() {
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t last = nullptr;
  EXPECT_OK(cudaGraphCreate(&graph, 0));
  const auto append = [&](cudaGraphNodeParams& node) {
    cudaGraphNode_t before = last;
    EXPECT_OK(cudaGraphAddNode(&last, graph, &before, nullptr, before != nullptr ? 1 : 0, &node));
  };
  cudaGraphNodeParams allocate = {cudaGraphNodeTypeMemAlloc};
  allocate.alloc.poolProps = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}};
  allocate.alloc.bytesize = 2 * sizeof(int);
  append(allocate);

  cudaGraphNodeParams branch = {cudaGraphNodeTypeConditional};
  EXPECT_OK(cudaGraphConditionalHandleCreate(&branch.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  branch.conditional.size = 1;
  append(branch);

  int value = 6, copied[2] = {};
  void* arguments[] = {&allocate.alloc.dptr, &value};
  cudaGraphNodeParams kernel = {cudaGraphNodeTypeKernel};
  kernel.kernel.func = reinterpret_cast<void*>(store);
  kernel.kernel.gridDim = dim3(1);
  kernel.kernel.blockDim = dim3(2);
  kernel.kernel.kernelParams = arguments;
  cudaGraphNode_t inner = nullptr;
  EXPECT_OK(cudaGraphAddNode(&inner, branch.conditional.phGraph_out[0], nullptr, nullptr, 0, &kernel));

  cudaGraphNodeParams copy = {cudaGraphNodeTypeMemcpy};
  copy.memcpy.copyParams.srcPtr = {allocate.alloc.dptr, sizeof copied, sizeof copied, 1};
  copy.memcpy.copyParams.dstPtr = {copied, sizeof copied, sizeof copied, 1};
  copy.memcpy.copyParams.extent = {sizeof copied, 1, 1};
  copy.memcpy.copyParams.kind = cudaMemcpyDeviceToHost;
  append(copy);

  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiateParams options = {0, nullptr, nullptr, cudaGraphInstantiateError};
  EXPECT_OK(cudaGraphInstantiateWithParams(&executable, graph, &options));
  EXPECT(options.result_out == cudaGraphInstantiateSuccess);
  EXPECT_OK(cudaGraphLaunch(executable, nullptr));
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(copied[0] == 6 && copied[1] == 6);
}

void errors_have_names_and_words() {
  const auto says = [](cudaError_t error, const char* text) {
    return std::strcmp(cudaGetErrorString(error), text) == 0;
  };
  EXPECT(std::strcmp(cudaGetErrorName(cudaErrorInvalidPtx), "cudaErrorInvalidPtx") == 0);
  EXPECT(says(cudaSuccess, "no error") && says(cudaErrorMemoryAllocation, "out of memory"));
  EXPECT(says(cudaErrorInvalidPitchValue, "invalid pitch value"));
  EXPECT(says(cudaErrorECCUncorrectable, "ECC uncorrectable"));
  EXPECT(says(static_cast<cudaError_t>(998), "unrecognized error code"));

  EXPECT_ERROR(cudaErrorNotSupported, cudaGraphicsUnregisterResource(nullptr));
}

}  // namespace

int main() {
  linear_copies_run_across_rows();
  samplers_come_back_as_given();
  errors_have_names_and_words();
  boxes_count_in_two_units();
  nodes_name_kernels_by_their_stubs();
  nodes_of_any_kind_bring_back_answers();
}
