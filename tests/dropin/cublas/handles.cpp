// Handles and their settings, transfers, streams and graphs, and cublasXt.
#include "survey.h"

namespace survey {
namespace {

template <class T>
void see_setting(const char* name, cublasStatus_t (*set)(cublasHandle_t, T), cublasStatus_t (*get)(cublasHandle_t, T*),
                 std::initializer_list<int> values) {
  cublasHandle_t handle = nullptr;
  cublasCreate(&handle);
  T value{};
  std::string answers = {STATUS(get(nullptr, &value)), STATUS(set(nullptr, value)), STATUS(get(handle, nullptr)), ' '};
  get(handle, &value);
  answers += std::to_string(value);
  for (const int each : values) {
    const char status = STATUS(set(handle, static_cast<T>(each)));
    get(handle, &value);
    answers += std::string(" ") + status + ":" + std::to_string(value);
  }
  print(name, answers);
  cublasDestroy(handle);
}

SECTION(handles) {
#define SETTING(name, ...) see_setting(#name, cublasSet##name, cublasGet##name, {__VA_ARGS__})
  SETTING(PointerMode_v2, 1, 2, 0);
  SETTING(AtomicsMode, 1, 2, 0);
  SETTING(MathMode, 1, 2, 3, 4, 5, 7, 8, 12, 15, 16, 19, 32, -1);
  SETTING(SmCountTarget, 1, -1, 132, 1000, 0);
  see_setting<cublasEmulationStrategy_t>("EmulationStrategy", cublasSetEmulationStrategy, cublasGetEmulationStrategy,
                                         {1, 2, 3});
  SETTING(EmulationSpecialValuesSupport, 0, 1, 3, 4);
  SETTING(FixedPointEmulationMantissaControl, 1, 2);
  SETTING(FixedPointEmulationMaxMantissaBitCount, 55, -1, 0);
  SETTING(FixedPointEmulationMantissaBitOffset, 8, -8);
  cublasHandle_t handle = nullptr;
  const Buffer workspace;
  int number = 0;
  cudaStream_t stream = nullptr;
  SEE(cublasCreate(&handle));
  SEE(cublasDestroy(nullptr));
  SEE(cublasGetVersion(nullptr, &number));
  SEE(cublasGetVersion(handle, nullptr));
  SEE(cublasGetProperty(MAJOR_VERSION, &number));
  print("major version", std::to_string(number));
  SEE(cublasGetProperty(static_cast<libraryPropertyType>(3), &number));
  SEE(cublasSetWorkspace(handle, workspace.pointer(), 1 << 20));
  SEE(cublasSetWorkspace(handle, workspace.pointer(128), 1 << 20));
  SEE(cublasSetWorkspace(handle, nullptr, 0));
  SEE(cublasSetWorkspace(nullptr, nullptr, 0));
  SEE(cublasSetStream(nullptr, stream));
  SEE(cublasGetStream(handle, nullptr));
  SEE(cublasSetStream(handle, cudaStreamPerThread));
  SEE(cublasGetStream(handle, &stream));
  print("it is the same stream", stream == cudaStreamPerThread ? "yes" : "no");
  SEE(cublasLoggerConfigure(0, 0, 0, nullptr));
  for (int status = 0; status <= 17; ++status) {
    const auto each = static_cast<cublasStatus_t>(status);
    const std::string name = cublasGetStatusName(each);
    print("status " + std::to_string(status),
          name.starts_with("CUBLAS_") && name == cublasLtGetStatusName(each) ? name : "unknown");
  }
}

SECTION(transfers) {
  Buffer device, host(false);
  const auto see = [&](const char* label, const auto& call) {
    device.set(CUDA_R_32F, {1, 2, 3, 4, 5, 6, 7, 8});
    host.set(CUDA_R_32F, {-1, -2, -3, -4, -5, -6, -7, -8});
    const char status = status_of(call);
    print(label, show(device.get()) + show(host.get()) + status);
  };
  const AnyPointer d = device.pointer(), h = host.pointer();
#define MOVE(...) see(#__VA_ARGS__, [&] { return __VA_ARGS__; })
  MOVE(cublasSetVector(3, 4, h, 2, d, 3));
  MOVE(cublasGetVector(3, 4, d, 1, h, 2));
  MOVE(cublasSetVectorAsync_64(2, 8, h, 1, d, 2, nullptr));
  MOVE(cublasGetVectorAsync(3, 4, d, 3, h, 1, nullptr));
  MOVE(cublasSetMatrix(2, 2, 4, h, 3, d, 4));
  MOVE(cublasGetMatrix_64(2, 3, 4, d, 2, h, 3));
  MOVE(cublasSetMatrixAsync(1, 3, 4, h, 3, d, 1, nullptr));
  MOVE(cublasGetMatrixAsync(3, 2, 4, d, 4, h, 3, nullptr));
  MOVE(cublasSetVector(0, 4, h, 1, d, 1));
  MOVE(cublasSetVector(-1, 4, h, 1, d, 1));
  MOVE(cublasSetVector(2, 0, h, 1, d, 1));
  MOVE(cublasSetVector(2, 4, h, 0, d, 1));
  MOVE(cublasGetVector(2, 4, d, 1, h, -1));
  MOVE(cublasSetVector(2, 4, h, 1, nullptr, 1));
  MOVE(cublasSetVector(2, 4, d, 1, device.pointer(16), 1));
  MOVE(cublasGetVector(1 << 21, 4, d, 1, h, 1));
  MOVE(cublasSetMatrix(0, 2, 4, h, 3, d, 4));
  MOVE(cublasSetMatrix(-1, 2, 4, h, 3, d, 4));
  MOVE(cublasSetMatrix(2, 2, 4, h, 0, d, 4));
  MOVE(cublasSetMatrix(3, 2, 4, h, 2, d, 4));
  MOVE(cublasGetMatrix(3, 1, 4, d, 2, h, 4));
}

SECTION(graphs) {
  cublasHandle_t handle = nullptr;
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  Buffer a, c, scalar, workspace;
  a.set(CUDA_R_32F, {1, 2, 3, 4});
  c.set(CUDA_R_32F, {0, 0, 0, 0});
  scalar.set(CUDA_R_32F, {1, 0});
  cublasCreate(&handle);
  cudaStreamCreate(&stream);
  cublasSetStream(handle, stream);
  cublasSetWorkspace(handle, workspace.pointer(), 4 << 20);
  const auto capture = [&](float alpha) {
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    const float one = 1;
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
    SEE(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &alpha, a.pointer(), 2, a.pointer(), 2, &one,
                    c.pointer(), 2));
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    SEE(cublasSscal(handle, 4, scalar.pointer(), c.pointer(), 1));
    SEE(cublasSdot(handle, 4, a.pointer(), 1, c.pointer(), 1, scalar.pointer(4)));
    print("end of capture", cudaGetErrorName(cudaStreamEndCapture(stream, &graph)));
  };
  capture(2);
  print("before a launch", show(c.get()));
  cudaGraphInstantiate(&executable, graph, 0);
  for (const double factor : {1, -2}) {
    scalar.set(CUDA_R_32F, {factor, 0});
    cudaGraphLaunch(executable, stream);
    print("after a launch", show(c.get()) + show(scalar.get()));
  }
  capture(3);
  cudaGraphExecUpdateResultInfo report{};
  print("update", cudaGetErrorName(cudaGraphExecUpdate(executable, graph, &report)));
  cublasDestroy(handle);
  cudaGraphDestroy(graph);
  cudaGraphLaunch(executable, stream);
  print("after the update", show(c.get()) + show(scalar.get()));

  // A result on the host needs a wait, which a capture forbids.
  cublasCreate(&handle);
  cublasSetStream(handle, stream);
  cublasSetWorkspace(handle, workspace.pointer(), 4 << 20);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  float result = 0;
  SEE(cublasSdot(handle, 4, a.pointer(), 1, c.pointer(), 1, &result));
  print("end of capture", cudaGetErrorName(cudaStreamEndCapture(stream, &graph)));
}

SECTION(xt) {
  cublasXtHandle_t handle = nullptr;
  int devices[] = {0, 1}, number = 0;
  Buffer a(false), b, c(false), scalars(false);
  const auto N = CUBLAS_OP_N;
  const auto lower = CUBLAS_FILL_MODE_LOWER;
  const AnyPointer A = a.pointer(), B = b.pointer(), C = c.pointer(), alpha = scalars.pointer();
  SEE(cublasXtCreate(&handle));
  SEE(cublasXtSgemm(handle, N, N, 3, 4, 5, alpha, A, 6, B, 6, alpha, C, 6));
  SEE(cublasXtDeviceSelect(handle, 0, devices));
  SEE(cublasXtDeviceSelect(handle, 1, devices));
  SEE(cublasXtDeviceSelect(handle, 1, devices));
  SEE(cublasXtGetBlockDim(handle, &number));
  print("block dimension", std::to_string(number));
  SEE(cublasXtSetBlockDim(handle, 0));
  SEE(cublasXtSetBlockDim(handle, 64));
  const auto see = [&](const char* label, cudaDataType type, const auto& call) {
    reseed(4);
    a.fill_with_units(type, 64);
    b.fill(type, 64);
    c.fill(type, 64);
    scalars.set(type, {2, 1});
    const char status = status_of(call);
    print(label, digest_of({&c}) + status);
  };
#define XT(name, type, ...) see(#name, type, [&] { return cublasXt##name(handle, __VA_ARGS__); })
  XT(Sgemm, CUDA_R_32F, N, CUBLAS_OP_T, 3, 4, 5, alpha, A, 6, B, 6, alpha, C, 6);
  XT(Zgemm, CUDA_C_64F, CUBLAS_OP_C, N, 3, 4, 5, alpha, A, 6, B, 6, alpha, C, 6);
  XT(Dsyrk, CUDA_R_64F, lower, N, 4, 5, alpha, A, 6, alpha, C, 6);
  XT(Cherk, CUDA_C_32F, lower, N, 4, 5, alpha, A, 6, alpha, C, 6);
  XT(Ssyr2k, CUDA_R_32F, lower, N, 4, 5, alpha, A, 6, B, 6, alpha, C, 6);
  XT(Chemm, CUDA_C_32F, CUBLAS_SIDE_RIGHT, lower, 3, 4, alpha, A, 6, B, 6, alpha, C, 6);
  XT(Sspmm, CUDA_R_32F, CUBLAS_SIDE_LEFT, lower, 3, 4, alpha, A, B, 6, alpha, C, 6);
  XT(Strsm, CUDA_R_32F, CUBLAS_SIDE_LEFT, lower, N, CUBLAS_DIAG_NON_UNIT, 3, 4, alpha, A, 6, C, 6);
  XT(Dtrmm, CUDA_R_64F, CUBLAS_SIDE_LEFT, lower, N, CUBLAS_DIAG_UNIT, 3, 4, alpha, A, 6, B, 6, C, 6);
  SEE(cublasXtDestroy(handle));
}

}  // namespace
}  // namespace survey
