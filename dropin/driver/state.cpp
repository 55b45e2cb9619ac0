#include "dropin/driver/state.h"

#include <cstdio>
#include <mutex>

#include "support/errors.h"
#include "support/text.h"

namespace ptxrun::dropin {

CUresult call(Needs needs, const std::function<CUresult(State&)>& body) noexcept {
  static std::mutex mutex;
  // Never destroyed: programs free their buffers from destructors of their own.
  static State& state = *std::make_unique<State>().release();
  const std::scoped_lock lock(mutex);
  if (needs != Needs::kNothing && !state.initialized) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs == Needs::kContext && current_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (needs == Needs::kContext && state.sticky_error != CUDA_SUCCESS) return state.sticky_error;
  try {
    return body(state);
  } catch (const std::bad_alloc&) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  } catch (const BadInput& error) {
    complain(error.what());
    return CUDA_ERROR_INVALID_VALUE;
  } catch (const CannotRunHere& error) {
    complain(error.what());
    return CUDA_ERROR_NOT_SUPPORTED;
  } catch (const std::exception& error) {
    complain(error.what());
    return CUDA_ERROR_UNKNOWN;
  }
}

CUcontext& current_context() {
  thread_local CUcontext context = nullptr;
  return context;
}

void complain(std::string_view message) {
  message = trim(message);
  std::fprintf(stderr, "ptxrun: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace ptxrun::dropin
