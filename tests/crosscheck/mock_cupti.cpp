// Plays NVIDIA's driver and CUPTI around our own libcuda, for a program that is linked with it: it loads the agent, and
// calls back around some of the Driver API. BUG_OLD and BUG_NEW, of one length, miscompile the PTX in a plain fatbin.
#pragma GCC visibility push(default)
#include <cupti_callbacks.h>
#pragma GCC visibility pop
#include <dlfcn.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <set>

#include "dropin/fatbin_wrapper.h"
#include "support/bytes.h"
#include "support/text.h"

namespace {

struct State {
  std::vector<std::string_view> names = {""};  ///< By the number of the call.
  std::set<CUpti_CallbackId> enabled;
  CUpti_CallbackFunc callback = nullptr;
  std::deque<std::string> miscompiled;
};

State& state() {
  static auto* const only = new State();
  return *only;
}

CUpti_CallbackId number(std::string_view name) {
  state().names.push_back(name);
  return static_cast<CUpti_CallbackId>(state().names.size() - 1);
}

template <class Function>
struct Signature;
template <class... Types>
struct Signature<CUresult(Types...)> {
  using Parameters = std::tuple<Types...>;
};
template <class Function, size_t kIndex>
using Parameter = std::tuple_element_t<kIndex, typename Signature<Function>::Parameters>;

const void* miscompiled(const void* image) {
  using ptxrun::dropin::FatbinWrapper;
  const char* const old_text = std::getenv("BUG_OLD");
  if (old_text == nullptr || !ptxrun::dropin::begins_with(image, FatbinWrapper::kMagic)) return image;
  const auto* const fatbin = static_cast<const std::byte*>(static_cast<const FatbinWrapper*>(image)->fatbin);
  constexpr size_t kHeaderBytes = 16;
  std::string& copy =
      state().miscompiled.emplace_back(ptxrun::as_text({fatbin, kHeaderBytes + ptxrun::load_as<uint64_t>(fatbin + 8)}));
  ptxrun::replace_all(copy, old_text, std::getenv("BUG_NEW"));
  return copy.data();
}

template <class T>
T as_driver_sees(std::string_view name, T argument) {
  if constexpr (std::is_same_v<T, const void*>) return name.ends_with("LoadData") ? miscompiled(argument) : argument;
  return argument;
}

template <class... Types>
CUresult forward(CUpti_CallbackId id, Types... arguments) {
  ptxrun::Bytes packed;
  const auto pack = [&]<class T>(const T& argument) {
    packed.resize(ptxrun::align_up(packed.size(), alignof(T)));
    std::ranges::copy(ptxrun::bytes_holding(argument), std::back_inserter(packed));
  };
  (pack(arguments), ...);
  CUresult result = CUDA_SUCCESS;
  const auto call_back = [&](CUpti_ApiCallbackSite site) {
    CUpti_CallbackData data{};
    data.callbackSite = site;
    data.functionParams = packed.data();
    data.functionReturnValue = &result;
    if (state().enabled.contains(id)) state().callback(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
  };
  const std::string name(state().names[id]);
  call_back(CUPTI_API_ENTER);
  result = reinterpret_cast<CUresult (*)(Types...)>(dlsym(RTLD_NEXT, name.c_str()))(as_driver_sees(name, arguments)...);
  call_back(CUPTI_API_EXIT);
  return result;
}

}  // namespace

// Each lists the first so many parameters of a function.
#define LIST_1(X, f) X(f, 0)
#define LIST_2(X, f) LIST_1(X, f), X(f, 1)
#define LIST_3(X, f) LIST_2(X, f), X(f, 2)
#define LIST_4(X, f) LIST_3(X, f), X(f, 3)
#define LIST_8(X, f) LIST_4(X, f), X(f, 4), X(f, 5), X(f, 6), X(f, 7)
#define LIST_11(X, f) LIST_8(X, f), X(f, 8), X(f, 9), X(f, 10)
#define LIST_12(X, f) LIST_11(X, f), X(f, 11)
#define DECLARED(f, i) Parameter<decltype(f), i> argument_##i
#define PASSED(f, i) argument_##i
#define WATCHED_SYMBOL(f, count)                    \
  const CUpti_CallbackId kNumberOf##f = number(#f); \
  CUresult f(LIST_##count(DECLARED, f)) { return forward(kNumberOf##f, LIST_##count(PASSED, f)); }
#define WATCHED(f, count) WATCHED_SYMBOL(f, count)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
WATCHED(cuModuleLoadData, 2)
WATCHED(cuLibraryLoadData, 8)
WATCHED(cuLibraryGetKernel, 3)
WATCHED(cuLibraryGetModule, 2)
WATCHED(cuKernelGetFunction, 2)
WATCHED(cuLaunchKernel, 11)
WATCHED(cuLaunchKernelEx, 4)
WATCHED(cuMemcpyAsync, 4)
WATCHED(cuMemcpyHtoDAsync, 4)
WATCHED(cuTensorMapEncodeTiled, 12)
WATCHED(cuStreamBeginCapture, 2)
WATCHED(cuStreamEndCapture, 2)
WATCHED(cuGraphInstantiateWithFlags, 3)
WATCHED(cuGraphExecUpdate, 3)
WATCHED(cuGraphExecKernelNodeSetParams, 3)
WATCHED(cuGraphNodeSetEnabled, 3)
WATCHED(cuGraphLaunch, 2)
WATCHED(cuGraphExecDestroy, 1)

CUresult cuInit(unsigned flags) {
  const CUresult result = reinterpret_cast<decltype(&cuInit)>(dlsym(RTLD_NEXT, "cuInit"))(flags);
  static std::once_flag once;
  std::call_once(once, [] {
    if (const char* const path = std::getenv("CUDA_INJECTION64_PATH"))
      reinterpret_cast<int (*)()>(dlsym(dlopen(path, RTLD_NOW), "InitializeInjection"))();
  });
  return result;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*subscriber*/, CUpti_CallbackFunc callback, void* /*user*/) {
  state().callback = callback;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, uint32_t id, const char** name) {
  if (id >= state().names.size()) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = state().names[id].data();  // NOLINT(bugprone-suspicious-stringview-data-usage): each is a literal.
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t /*enable*/, CUpti_SubscriberHandle /*subscriber*/, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) state().enabled.insert(id);
  return CUPTI_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
