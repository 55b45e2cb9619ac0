#pragma once

#include "debug/dap/views.h"

namespace ptxrun::debug::dap {

/// The breakpoints that the editor wants. They may come before the launch, and outlast a restart.
class Breakpoints {
 public:
  explicit Breakpoints(const Numbering& numbering) : numbering_(numbering) {}

  /// Answers setBreakpoints, setFunctionBreakpoints or setDataBreakpoints.
  Json replace(const std::string& command, const Json& arguments);
  /// Binds them all in a new session, and gives those whose state has changed.
  std::vector<Json> move_to(Console& console);

  /// What the editor's breakpoints make of one stop.
  struct Hits {
    std::vector<int64_t> ids = {};
    std::string log = {};
    bool only_logs = false;
    bool are_on_functions = false;
    std::optional<Granularity> granularity = {};  ///< It suits the file that one of them was set in.
  };
  Hits hits_at(const Stop& stop) const;

 private:
  struct Entry {
    int64_t id = 0;
    std::string command;
    std::string file;
    Json requested;
    uint32_t bound = 0;  ///< Its id in the session, or 0.
    std::optional<Granularity> granularity = {};
    std::string log = {};
    Json state = {};
  };

  void bind(Entry& entry);
  Breakpoint& bind_to_line(Entry& entry, const std::string& condition);
  Breakpoint& bind_to_data(const Entry& entry, const std::string& condition);
  std::string filled_in(std::string_view message) const;

  const Numbering& numbering_;
  Console* console_ = nullptr;
  std::vector<Entry> entries_;
  int64_t last_id_ = 0;
};

}  // namespace ptxrun::debug::dap
