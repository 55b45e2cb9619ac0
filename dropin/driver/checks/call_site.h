// Where the program made a call of the API, for the sanitizer's reports.
#pragma once

#include "interp/sanitize/report.h"

namespace ptxrun::dropin {

class CallSite {
 public:
  /// The call that this thread is in or, in a stream's task, the call that submitted the task. It is empty unless the
  /// sanitizer is on, and then takes microseconds.
  static CallSite current();
  /// An instruction of the program that accesses memory itself.
  static CallSite of_instruction(const void* address) { return {nullptr, address}; }

  CallSite() = default;
  sanitize::Report::Side side(std::string role) const;
  auto operator<=>(const CallSite&) const = default;

  class Scope;

 private:
  CallSite(const void* callee, const void* caller) : callee_(callee), caller_(caller) {}

  const void* callee_ = nullptr;  ///< In the outermost function of our libraries.
  const void* caller_ = nullptr;
};

/// While it lives, current() gives this site in this thread.
class CallSite::Scope {
 public:
  explicit Scope(CallSite site);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 private:
  CallSite site_;
  const CallSite* outer_;
};

}  // namespace ptxrun::dropin
