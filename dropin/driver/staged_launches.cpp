// The deprecated way to launch: a shape and arguments are left with the function beforehand. PyCUDA still uses it.
#include <algorithm>

#include "dropin/driver/modules.h"

using namespace ptxrun;
using namespace ptxrun::dropin;

constexpr size_t kMaxParameterBytes = 4096;

CUresult cuFuncSetBlockShape(CUfunction function, int x, int y, int z) {
  return in_context([&] {
    require(x > 0 && y > 0 && z > 0);
    function_of(function).staged.block = {static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)};
  });
}

CUresult cuFuncSetSharedSize(CUfunction function, unsigned bytes) {
  return in_context([&] { function_of(function).staged.shared_bytes = bytes; });
}

CUresult cuParamSetSize(CUfunction function, unsigned bytes) {
  return in_context([&] {
    require(bytes <= kMaxParameterBytes);
    function_of(function).staged.parameters.resize(bytes);
  });
}

CUresult cuParamSetv(CUfunction function, int offset, void* value, unsigned size) {
  return in_context([&] {
    const size_t end = static_cast<size_t>(offset) + size;
    require(value != nullptr && offset >= 0 && end <= kMaxParameterBytes);
    Bytes& parameters = function_of(function).staged.parameters;
    parameters.resize(std::max(parameters.size(), end));
    std::copy_n(static_cast<const std::byte*>(value), size, parameters.begin() + offset);
  });
}

CUresult cuParamSeti(CUfunction function, int offset, unsigned value) {
  return cuParamSetv(function, offset, &value, sizeof value);
}

CUresult cuParamSetf(CUfunction function, int offset, float value) {
  return cuParamSetv(function, offset, &value, sizeof value);
}

CUresult cuParamSetTexRef(CUfunction function, int unit, CUtexref texture) {
  // A kernel sees whatever its module's references are bound to.
  return in_context([&] { function_of(function), require(unit == CU_PARAM_TR_DEFAULT && texture != nullptr); });
}

CUresult cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream) {
  StagedLaunch staged;
  if (const CUresult result = in_context([&] { staged = function_of(function).staged; }); result != CUDA_SUCCESS)
    return result;
  size_t size = staged.parameters.size();
  void* packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, staged.parameters.data(), CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                    CU_LAUNCH_PARAM_END};
  return cuLaunchKernel(function, static_cast<unsigned>(width), static_cast<unsigned>(height), 1, staged.block.x,
                        staged.block.y, staged.block.z, staged.shared_bytes, stream, nullptr, packed);
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
  return cuLaunchGridAsync(function, width, height, nullptr);
}

CUresult cuLaunch(CUfunction function) { return cuLaunchGrid(function, 1, 1); }
