#include "bench/pocl.h"

#ifdef CL_TARGET_OPENCL_VERSION
#include <CL/cl.h>

#include <cstdlib>

namespace ptxrun::bench {
namespace {

void require(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

struct Pocl {
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;
  cl_program program = nullptr;

  Pocl() {
    setenv("POCL_DEVICES", "basic", 1);
    std::array<cl_platform_id, 8> platforms{};
    clGetPlatformIDs(platforms.size(), platforms.data(), nullptr);
    for (cl_platform_id platform : platforms) {
      std::array<char, 64> name{};
      if (platform != nullptr) clGetPlatformInfo(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr);
      if (name.data() == std::string_view("Portable Computing Language")) build_on(platform);
    }
  }

  void build_on(cl_platform_id platform) {
    cl_device_id device = nullptr;
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue = clCreateCommandQueue(context, device, 0, nullptr);
    const std::string source = text_of("kernels.cl");
    const char* text = source.c_str();
    program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
    require(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  }
};

}  // namespace

std::optional<Timed> run_on_pocl(const Workload& workload, const std::vector<Word>& input) {
  static const Pocl kPocl;
  cl_kernel kernel = clCreateKernel(kPocl.program, std::string(workload.kernel).c_str(), nullptr);
  if (kernel == nullptr) return std::nullopt;
  Timed timed{0, std::vector<Word>(workload.output_words)};
  const auto pass = [&](cl_uint index, const std::vector<Word>& words) {
    cl_mem buffer = clCreateBuffer(kPocl.context, CL_MEM_READ_WRITE, words.size() * sizeof(Word), nullptr, nullptr);
    require(clEnqueueWriteBuffer(kPocl.queue, buffer, CL_TRUE, 0, words.size() * sizeof(Word), words.data(), 0, nullptr,
                                 nullptr));
    require(clSetKernelArg(kernel, index, sizeof(cl_mem), static_cast<const void*>(&buffer)));
    return buffer;
  };
  cl_mem in = pass(0, input);
  cl_mem out = pass(1, timed.output);
  require(clSetKernelArg(kernel, 2, sizeof workload.n, &workload.n));
  const std::array<size_t, 2> block = {workload.block.x, workload.block.y};
  const std::array<size_t, 2> all = {block[0] * workload.grid.x, block[1] * workload.grid.y};
  timed.seconds = seconds_for([&] {
    require(clEnqueueNDRangeKernel(kPocl.queue, kernel, 2, nullptr, all.data(), block.data(), 0, nullptr, nullptr));
    require(clFinish(kPocl.queue));
  });
  require(clEnqueueReadBuffer(kPocl.queue, out, CL_TRUE, 0, timed.output.size() * sizeof(Word), timed.output.data(), 0,
                              nullptr, nullptr));
  clReleaseMemObject(in);
  clReleaseMemObject(out);
  clReleaseKernel(kernel);
  return timed;
}

}  // namespace ptxrun::bench

#else

std::optional<ptxrun::bench::Timed> ptxrun::bench::run_on_pocl(const Workload& /*workload*/,
                                                               const std::vector<Word>& /*input*/) {
  return std::nullopt;
}

#endif
