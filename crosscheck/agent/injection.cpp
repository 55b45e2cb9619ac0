// The agent's entry. NVIDIA's driver calls InitializeInjection in the library that CUDA_INJECTION64_PATH names, and
// CUPTI then calls back before and after each call of the Driver API, even from a runtime that is linked statically.
#include <cupti_callbacks.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include "crosscheck/agent/calls.h"
#include "support/errors.h"

namespace ptxrun::agent {
namespace {

struct Subscription {
  Interest interest;
  bool is_per_thread = false;
};
/// By CUPTI's number of the call. It is not changed once callbacks are enabled.
using Subscriptions = std::map<CUpti_CallbackId, Subscription>;

/// The thread's call that is in progress. The driver may make others within it, which are not the program's.
struct CallInProgress {
  unsigned depth;
  Attendant* attendant;
};
/// Trivial, since the runtime makes calls after the main thread's objects are destroyed.
thread_local CallInProgress in_progress{};

/// Whatever goes wrong for the agent, the program's call goes on. A launch has then been counted as skipped, or is one
/// that the driver is about to refuse.
void as_agent(const std::function<void()>& step) {
  is_in_agent = true;
  try {
    step();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
  is_in_agent = false;
}

void on_call(const Subscription& subscription, const CUpti_CallbackData& data) {
  const Interest& interest = subscription.interest;
  const Call call{data.functionParams, subscription.is_per_thread};
  if (data.callbackSite == CUPTI_API_ENTER) {
    if (in_progress.depth++ > 0) return;
    if (interest.passes_gate) the<Gate>().enter();
    if (interest.before != nullptr) as_agent([&] { in_progress.attendant = interest.before(call).release(); });
    return;
  }
  // The call that loaded the agent ends with no beginning.
  if (in_progress.depth == 0) return;
  if (--in_progress.depth > 0) return;
  const bool has_succeeded = *static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS;
  as_agent([&] {
    if (const std::unique_ptr<Attendant> attendant{std::exchange(in_progress.attendant, nullptr)})
      attendant->finish(has_succeeded);
    if (has_succeeded && interest.after != nullptr) interest.after(call);
  });
  if (interest.passes_gate) the<Gate>().leave();
}

void on_event(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (is_in_agent) return;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
    return on_call(the<Subscriptions>().at(id), *static_cast<const CUpti_CallbackData*>(data));
  as_agent([&] { on_context_destroyed(static_cast<const CUpti_ResourceData*>(data)->context); });
}

/// A framework may have loaded its own CUPTI, and a process can use only one. None may be newer than the driver.
void* open_cupti(const crosscheck::Settings& settings) {
  if (!settings.cupti.empty()) {
    void* const library = dlopen(settings.cupti.c_str(), RTLD_NOW);
    return library != nullptr ? library : throw CannotRunHere(fmt::format("PTXRUN_CUPTI: {}", dlerror()));
  }
  constexpr int kOldest = 12;
  int version = 0;
  cuDriverGetVersion(&version);
  for (const int mode : {RTLD_NOW | RTLD_NOLOAD, RTLD_NOW}) {
    for (int major = version / 1000; major >= kOldest; --major) {
      for (const std::string& folder : settings.cupti_folders) {
        if (void* const library = dlopen(fmt::format("{}libcupti.so.{}", folder, major).c_str(), mode)) return library;
      }
    }
  }
  throw CannotRunHere(
      "there is no CUPTI library. Name it in PTXRUN_CUPTI, or install it where ptxrun is: pip install "
      "nvidia-cuda-cupti");
}

template <class Function>
Function* function_in(void* library, const char* name) {
  auto* const function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) throw CannotRunHere(fmt::format("the CUPTI library has no {}", name));
  return function;
}

void subscribe() {
  void* const cupti = open_cupti(the<Ledger>().settings());
#define PTXRUN_CUPTI(name) function_in<decltype(name)>(cupti, #name)
  CUpti_SubscriberHandle subscriber = nullptr;
  if (const CUptiResult result = PTXRUN_CUPTI(cuptiSubscribe)(&subscriber, on_event, nullptr);
      result != CUPTI_SUCCESS) {
    const char* name = "an unknown error";
    PTXRUN_CUPTI(cuptiGetResultString)(result, &name);
    throw CannotRunHere(fmt::format("cuptiSubscribe returned {}", name));
  }
  // The calls are found by name, since their numbers depend on CUPTI's release.
  constexpr CUpti_CallbackId kMostCalls = 4096;
  auto* const get_name = PTXRUN_CUPTI(cuptiGetCallbackName);
  for (CUpti_CallbackId id = 1; id < kMostCalls; ++id) {
    const char* symbol = nullptr;
    if (get_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &symbol) != CUPTI_SUCCESS || symbol == nullptr) continue;
    std::string_view name = symbol;
    const bool is_per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
    if (is_per_thread) name = name.substr(0, name.rfind('_'));
    if (const std::optional<Interest> interest = interest_in(name))
      the<Subscriptions>()[id] = {*interest, is_per_thread};
  }
  auto* const enable = PTXRUN_CUPTI(cuptiEnableCallback);
#undef PTXRUN_CUPTI
  for (const auto& each : the<Subscriptions>()) enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, each.first);
  enable(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
}

}  // namespace
}  // namespace ptxrun::agent

extern "C" [[gnu::visibility("default")]] int InitializeInjection() {  // NOLINT(readability-identifier-naming)
  using namespace ptxrun::agent;
  try {
    Ledger& ledger = the<Ledger>();
    try {
      subscribe();
      the<Watchdog>();
      std::atexit([] { the<Ledger>().flush(); });
    } catch (const ptxrun::CannotRunHere& error) {
      ledger.note_problem(error.what());
    }
    ledger.flush();
  } catch (const std::exception& error) {
    fmt::print(stderr, "ptxrun: this process's launches are not checked: {}\n", error.what());
  }
  return 1;
}
