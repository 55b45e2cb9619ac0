// The agent's own calls of the real driver.
#pragma once

#include <cuda.h>

#include <mutex>
#include <string>

#include "gpu/driver.h"

namespace ptxrun::agent {

/// Why a launch is not checked.
struct Unchecked {
  std::string reason;
  bool is_lasting = false;  ///< It holds for each launch of the kernel.
};

/// While this is set, the thread's calls are the agent's or the driver's own, and no callback attends to them.
inline thread_local bool is_in_agent = false;

/// One object for the process. It is never destroyed, since the program may make calls as it exits.
template <class T>
T& the() {
  static T* const only = new T();
  return *only;
}

std::string name_of(CUresult result);
/// Throws Unchecked unless the call succeeded.
void require(CUresult result, std::string_view what);

/// What a call writes through its first parameter. Throws Unchecked.
#define PTXRUN_ASK(function, ...) ask(#function, function __VA_OPT__(, ) __VA_ARGS__)
template <class Answer, class... Parameters, class... Arguments>
Answer ask(std::string_view name, CUresult (*function)(Answer*, Parameters...), Arguments... arguments) {
  Answer answer{};
  require(function(&answer, arguments...), name);
  return answer;
}

/// Makes a context current while it lives.
class InContext {
 public:
  explicit InContext(CUcontext context) { require(cuCtxPushCurrent(context), "cuCtxPushCurrent"); }
  ~InContext() { cuCtxPopCurrent(nullptr); }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
};

/// Throws Unchecked.
CUcontext context_of(CUstream stream);
/// That of the current context.
DeviceInfo current_device();

}  // namespace ptxrun::agent
