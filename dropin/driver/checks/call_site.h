// Where the program made a call of the API, for faults and the sanitizer's reports.
#pragma once

#include "interp/sanitize/report.h"

namespace ptxrun::dropin {

class CallSite {
 public:
  /// The call that this thread is in or, in a stream's task, the call that submitted the task. It is empty unless the
  /// sanitizer is on, and then takes microseconds.
  static CallSite current();
  /// The call that this thread is in, with or without the sanitizer.
  static CallSite of_this_thread();
  /// Only this thread's line of Python, if it has one.
  static CallSite of_python();

  CallSite() = default;
  /// With an instruction of the program that accesses memory itself in place of the call.
  CallSite at_instruction(const void* address) const { return {nullptr, address, python_}; }
  // These two run addr2line for an address that is new, so they are for reports alone.
  sanitize::Report::Side side(std::string role) const;
  /// The line of Python if there is one, or else that of C++, or else the binary and the offset in it.
  SourceFrame launch_site() const;
  /// The paths of our library that was called, and of the binary that called it.
  std::string callee_binary() const;
  std::string caller_binary() const;
  auto operator<=>(const CallSite&) const = default;

  class Scope;

 private:
  struct Stack;

  CallSite(const Stack* stack, const void* instruction, const SourceFrame* python)
      : stack_(stack), instruction_(instruction), python_(python) {}
  std::span<const void* const> calls() const;

  const Stack* stack_ = nullptr;  ///< There is one object for all equal stacks.
  const void* instruction_ = nullptr;
  const SourceFrame* python_ = nullptr;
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
