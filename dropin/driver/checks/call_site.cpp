#include "dropin/driver/checks/call_site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "dropin/driver/settings.h"

namespace ptxrun::dropin {
namespace {

thread_local const CallSite* site_in_scope = nullptr;

Dl_info place_of(const void* address) {
  Dl_info place{.dli_fname = "", .dli_fbase = nullptr, .dli_sname = nullptr, .dli_saddr = nullptr};
  dladdr(address, &place);
  return place;
}

/// Our libraries are all in one folder.
bool is_in_our_libraries(const void* address) {
  static const auto folder =
      std::filesystem::path(place_of(reinterpret_cast<const void*>(&place_of)).dli_fname).parent_path();
  static std::map<const void*, bool> known;
  const auto [entry, is_new] = known.try_emplace(address);
  if (is_new) entry->second = std::filesystem::path(place_of(address).dli_fname).parent_path() == folder;
  return entry->second;
}

}  // namespace

CallSite CallSite::current() {
  constexpr int kMostFrames = 32;
  if (site_in_scope != nullptr) return *site_in_scope;
  if (!is_sanitizing()) return {};
  std::array<void*, kMostFrames> frames{};
  const int count = backtrace(frames.data(), kMostFrames);
  for (int i = 1; i < count; ++i) {
    if (is_in_our_libraries(frames[i - 1]) && !is_in_our_libraries(frames[i])) return {frames[i - 1], frames[i]};
  }
  return {};
}

sanitize::Report::Side CallSite::side(std::string role) const {
  const char* const call = place_of(callee_).dli_sname;
  const Dl_info caller = place_of(caller_);
  const uintptr_t offset = std::bit_cast<uintptr_t>(caller_) - std::bit_cast<uintptr_t>(caller.dli_fbase);
  return {.role = std::move(role),
          .block = {},
          .thread = {},
          .frame = {call != nullptr ? call : "the program", caller.dli_fname, 0, "",
                    fmt::format("{}+{:#x}", caller.dli_fname, offset)},
          .actor = sanitize::Report::Side::Actor::kHost};
}

CallSite::Scope::Scope(CallSite site) : site_(site), outer_(std::exchange(site_in_scope, &site_)) {}
CallSite::Scope::~Scope() { site_in_scope = outer_; }

}  // namespace ptxrun::dropin
