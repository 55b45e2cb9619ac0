#include "dropin/driver/checks/call_site.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unwind.h>

#include <filesystem>
#include <set>
#include <unordered_map>
#include <utility>

#include "dropin/driver/checks/host_symbols.h"
#include "dropin/driver/checks/python_frames.h"
#include "dropin/driver/settings.h"
#include "interp/sanitize/places.h"
#include "support/text.h"

namespace ptxrun::dropin {

struct CallSite::Stack {
  /// The starts of the outermost functions of our libraries, from the outside in.
  std::array<const void*, 3> callees{};
  /// The program's calls, from the inside out. Without optimization, a dozen may be in CUDA's stubs or in Thrust.
  std::array<const void*, 14> callers{};

  auto operator<=>(const Stack&) const = default;
};

namespace {

thread_local const CallSite* site_in_scope = nullptr;

constexpr auto kRuntimeCalls = std::to_array<const char*>({
#define PTXRUN_CALL(name) #name,
#include "generated/runtime_calls.inc"
#undef PTXRUN_CALL
});

/// Our libraries are all in one folder.
bool is_in_our_libraries(const void* address) {
  const auto folder_of = [](const void* code) {
    return std::filesystem::path(binary_place_of(code).path).parent_path();
  };
  static const std::filesystem::path own_folder = folder_of(reinterpret_cast<const void*>(&is_in_our_libraries));
  static std::unordered_map<const void*, bool> known;
  const auto [entry, is_new] = known.try_emplace(address);
  if (is_new) entry->second = folder_of(address) == own_folder;
  return entry->second;
}

/// Empty unless a call of the API starts here.
std::string exported_name_of(const void* function) {
  Dl_info place{};
  if (dladdr(function, &place) == 0) return "";
  if (place.dli_saddr == function) return place.dli_sname;
  // Many of the runtime's calls are indirect functions, whose symbols lie elsewhere.
  const std::unique_ptr<void, int (*)(void*)> library(dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD), dlclose);
  const auto is_it = [&](const char* name) { return library != nullptr && dlsym(library.get(), name) == function; };
  const auto* const name = std::ranges::find_if(kRuntimeCalls, is_it);
  return name != kRuntimeCalls.end() ? *name : "";
}

/// As the program's source spells it.
std::string api_name_in(std::span<const void* const> callees) {
  static std::map<const void*, std::string> known;
  for (const void* function : callees) {
    const auto [entry, is_new] = known.try_emplace(function);
    if (is_new) entry->second = exported_name_of(function);
    std::string_view name = entry->second;
    if (name.starts_with("__")) name.remove_prefix(2);
    if (!name.empty()) return std::string(name.substr(0, name.find("_v")));
  }
  return "the program";
}

bool is_in_stub_file(const HostFrame& frame) { return contains(frame.source, ".cudafe1.stub.c:"); }

/// Whether CUDA's headers or nvcc wrote the function. `inner` is the symbol of the one that it calls.
bool is_wrapper(const HostFrame& frame, std::string_view inner) {
  const std::string name = base_name(frame.symbol);
  if (name.starts_with("__cuda") || contains(name, "__device_stub_") || is_in_toolkit(frame.source) ||
      name.starts_with("thrust::") || name.starts_with("cub::") || name.starts_with("std::") ||
      is_in_stub_file(frame) || std::ranges::any_of(kRuntimeCalls, [&](std::string_view call) { return call == name; }))
    return true;
  // A kernel's own name stands for a function of the host, which only calls the kernel's stub.
  const std::string kernel = name.substr(name.rfind(':') + 1);
  return !kernel.empty() && contains(inner, "__device_stub_") &&
         (contains(inner, fmt::format("{}{}", kernel.size(), kernel)) ||
          base_name(inner).ends_with("__wrapper__device_stub_" + kernel));
}

/// The innermost frame that the user wrote, with its address; or else the innermost of all.
std::pair<const void*, HostFrame> users_frame_among(std::span<const void* const> calls) {
  std::string_view inner;
  for (const void* call : calls) {
    if (call == nullptr) break;
    // addr2line may give an inlined stub its caller's name.
    bool has_inlined_stub = false;
    for (const HostFrame& frame : host_frames_at(call)) {
      if (!std::exchange(has_inlined_stub, is_in_stub_file(frame)) && !is_wrapper(frame, inner)) return {call, frame};
      inner = frame.symbol;
    }
  }
  return {calls.front(), host_frames_at(calls.front()).front()};
}

/// "main.cu:12", or without lines the like of "/bin/main+0x1234".
std::string place_of_host_frame(const HostFrame& frame, const BinaryPlace& place) {
  if (!frame.source.empty()) return frame.source;
  return place.path.empty() ? "<unknown code>" : fmt::format("{}+{:#x}", place.path, place.offset);
}

bool is_part_of_python(const std::string& binary) {
  const std::string name = std::filesystem::path(binary).filename();
  return std::ranges::any_of(std::array{"libffi", "_ctypes", "_cffi", "python", "libpython"},
                             [&](const char* start) { return name.starts_with(start); });
}

}  // namespace

CallSite CallSite::current() {
  if (site_in_scope != nullptr) return *site_in_scope;
  return is_sanitizing() ? of_this_thread() : CallSite();
}

CallSite CallSite::of_python() { return {nullptr, nullptr, users_python_frame()}; }

CallSite CallSite::of_this_thread() {
  struct Walk {
    Stack stack;
    size_t callers = 0;
  } walk;
  const auto visit = [](_Unwind_Context* frame, void* state) {
    auto& [stack, callers] = *static_cast<Walk*>(state);
    // The byte before a return address is in the call, and so on its line.
    const auto* const call = std::bit_cast<const void*>(_Unwind_GetIP(frame) - 1);
    if (_Unwind_GetIP(frame) == 0) return _URC_END_OF_STACK;
    if (callers == 0 && is_in_our_libraries(call)) {
      stack.callees = {std::bit_cast<const void*>(_Unwind_GetRegionStart(frame)), stack.callees[0], stack.callees[1]};
    } else if (stack.callees[0] != nullptr) {
      stack.callers[callers++] = call;
    }
    return callers == stack.callers.size() ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &walk);
  static std::set<Stack> stacks;
  return {&*stacks.insert(walk.stack).first, nullptr, users_python_frame()};
}

std::span<const void* const> CallSite::calls() const {
  return stack_ != nullptr ? std::span<const void* const>(stack_->callers) : std::span(&instruction_, 1);
}

sanitize::Report::Side CallSite::side(std::string role) const {
  const auto [address, frame] = users_frame_among(calls());
  const BinaryPlace place = binary_place_of(address);
  // An extension's own line tells which of its calls is meant.
  const bool names_python = python_ != nullptr && (frame.source.empty() || is_part_of_python(place.path));
  return {.role = std::move(role),
          .block = {},
          .thread = {},
          .frame = {stack_ != nullptr ? api_name_in(stack_->callees) : "the program", place.path, 0, "",
                    names_python ? python_->place() : place_of_host_frame(frame, place)},
          .actor = sanitize::Report::Side::Actor::kHost,
          .host_function = names_python ? python_->function : frame.symbol};
}

SourceFrame CallSite::launch_site() const {
  if (python_ != nullptr) return *python_;
  if (stack_ == nullptr) return {};
  // A kernel may repeat a report in each of many launches.
  static std::map<const Stack*, SourceFrame> known;
  const auto [entry, is_new] = known.try_emplace(stack_);
  if (is_new) {
    const auto [address, frame] = users_frame_among(calls());
    const auto place = sanitize::SourcePlace::parse(place_of_host_frame(frame, binary_place_of(address)));
    entry->second = {frame.symbol, place.file, place.line};
  }
  return entry->second;
}

std::string CallSite::callee_binary() const {
  return stack_ != nullptr ? binary_place_of(stack_->callees[0]).path : "";
}

std::string CallSite::caller_binary() const {
  return binary_place_of(stack_ != nullptr ? stack_->callers[0] : instruction_).path;
}

CallSite::Scope::Scope(CallSite site) : site_(site), outer_(std::exchange(site_in_scope, &site_)) {}
CallSite::Scope::~Scope() { site_in_scope = outer_; }

}  // namespace ptxrun::dropin
