// The entry points of the library.
#pragma once

#include <new>

#include "dropin/runtime/contexts.h"
#include "dropin/runtime/driver.h"

namespace ptxrun::runtime {

enum class Needs : unsigned char { kNothing, kDriver, kContext };

/// Runs the body of a call, once what it needs is initialized.
template <Needs kNeeds = Needs::kContext, class Body>
cudaError_t call(const Body& body) {
  try {
    if constexpr (kNeeds != Needs::kNothing) start_driver();
    if constexpr (kNeeds == Needs::kContext) enter_context();
    body();
    return cudaSuccess;
  } catch (const Failure& failure) {
    return remember(failure.error);
  } catch (const std::bad_alloc&) {
    return remember(cudaErrorMemoryAllocation);
  }
}

/// A call that is one of the driver's.
template <Needs kNeeds = Needs::kContext, class Function, class... Arguments>
cudaError_t forward(Function function, Arguments... arguments) {
  return call<kNeeds>([&] { driver(function, arguments...); });
}

/// A call that frees `handle`. Unlike the driver, the runtime takes a null one.
template <class Function, class Handle, class... Arguments>
cudaError_t release(Function function, Handle handle, Arguments... arguments) {
  return call([&] {
    if (handle != Handle{}) driver(function, handle, arguments...);
  });
}

template <Needs kNeeds, auto kFunction, class... Arguments>
cudaError_t forwarder(Arguments... arguments) {
  return forward<kNeeds>(kFunction, arguments...);
}

/// Its type is the signature of a call without the default arguments, which GCC lets no other declaration repeat.
template <class... Parameters>
auto bare(cudaError_t (&)(Parameters...)) -> cudaError_t (*)(Parameters...);

}  // namespace ptxrun::runtime

/// Defines `name` as the driver's `function`, whose parameters are the counterparts of its own. An indirect function
/// needs no list of them.
#define PTXRUN_FORWARD(name, function) PTXRUN_FORWARD_NEEDING(kContext, name, function)
#define PTXRUN_FORWARD_NEEDING(needs, name, function)                           \
  extern "C" decltype(&(name)) resolve_##name() {                               \
    return ptxrun::runtime::forwarder<ptxrun::runtime::Needs::needs, function>; \
  }                                                                             \
  extern "C" [[gnu::ifunc("resolve_" #name)]] std::remove_pointer_t<decltype(ptxrun::runtime::bare(name))> name

// For the lines of generated/runtime_twins.inc.
#define PTXRUN_PTDS(name) PTXRUN_PER_THREAD_TWIN(name##_ptds, name)
#define PTXRUN_PTSZ(name) PTXRUN_PER_THREAD_TWIN(name##_ptsz, name)
