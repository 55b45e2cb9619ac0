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
  /// It runs addr2line for an address that is new, so it is for reports alone.
  sanitize::Report::Side side(std::string role) const;
  /// The paths of our library that was called, and of the binary that called it.
  std::string callee_binary() const;
  std::string caller_binary() const;
  auto operator<=>(const CallSite&) const = default;

  class Scope;

 private:
  struct Stack;

  CallSite(const Stack* stack, const void* instruction) : stack_(stack), instruction_(instruction) {}

  const Stack* stack_ = nullptr;  ///< There is one object for all equal stacks.
  const void* instruction_ = nullptr;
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
