// What an editor asks about a kernel that has stopped.
#pragma once

#include "debug/console.h"
#include "debug/dap/connection.h"
#include "debug/dap/variables.h"

namespace ptxrun::debug::dap {

/// The numbers that an editor gives to the first line and column.
struct Numbering {
  int64_t first_line = 1;
  int64_t first_column = 1;
};

/// A thread's id is its linear index in the grid, from 1.
int64_t id_of(ThreadId thread, const Shape& shape);
ThreadId thread_with(int64_t id, const Shape& shape);
/// Moves the focus, but never in time.
void choose(Session& session, Focus focus);
/// Null if the file is nowhere to be found.
Json source_of(std::string_view file, const Console& console);

/// Answers requests about threads, frames, variables and memory. Each method that takes arguments serves the request of
/// its name.
class Views {
 public:
  Views(Console& console, Numbering numbering) : console_(console), session_(console.session), numbering_(numbering) {}

  /// Frames and variables have numbers only until the kernel moves.
  void forget() { references_.clear(); }
  /// The focus of the request's `frameId`, or else the session's.
  Focus focus_in(const Json& arguments) const;

  Json threads(const Json& arguments);
  Json stack_trace(const Json& arguments);
  Json scopes(const Json& arguments);
  Json variables(const Json& arguments);
  Json evaluate(const Json& arguments);
  Json set_variable(const Json& arguments);
  Json set_expression(const Json& arguments);
  Json read_memory(const Json& arguments);
  Json data_breakpoint_info(const Json& arguments);

  /// What a `dataId` stands for.
  static std::pair<Focus, std::string> watched_by(const std::string& data_id, const Shape& shape);

 private:
  /// A frame, a scope, or a variable that has children.
  struct Reference {
    Focus focus;
    Children children = Children::kNone;
    std::string expression = {};
  };

  int64_t number(Reference reference);
  const Reference& reference(int64_t number) const;
  std::vector<Variable> children(const Reference& parent, Page page, const Format& how) const;
  /// The expression for the child that has the `name` in the `variablesReference`.
  std::pair<Focus, std::string> child_in(const Json& arguments) const;
  Variable value_of(Focus focus, const std::string& text, const Format& how) const;
  Json assign(Focus focus, const std::string& target, const Json& arguments);
  Json to_json(Focus focus, const Variable& variable, const char* value_key);

  Console& console_;
  Session& session_;
  Numbering numbering_;
  std::map<int64_t, Reference> references_;
  int64_t last_number_ = 0;
};

}  // namespace ptxrun::debug::dap
