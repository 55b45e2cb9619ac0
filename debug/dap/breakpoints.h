#pragma once

#include "debug/dap/views.h"

namespace ptxrun::debug::dap {

/// The breakpoints that the editor wants. They may come before the launch, and outlast a restart.
class Breakpoints {
 public:
  explicit Breakpoints(const Numbering& numbering) : numbering_(numbering) {}

  /// Answers setBreakpoints, setFunctionBreakpoints or setDataBreakpoints.
  Json replace(const std::string& command, const Json& arguments);
  /// Places them all in a new session, and gives those whose state has changed.
  std::vector<Json> move_to(Console& console);

  struct Hits {
    std::vector<int64_t> ids = {};
    std::string log = {};
    bool only_logs = false;
    bool are_on_functions = false;
    std::optional<Stride> stride = {};  ///< That suits the file that one of them was set in.
  };
  Hits hits_at(const Stop& stop) const;

 private:
  struct Entry {
    int64_t id = 0;
    std::string command;
    std::string file;
    Json wish;
    uint32_t placed = 0;  ///< Its number in the session.
    std::optional<Stride> stride = {};
    std::string log = {};
    Json state = {};
  };

  void place(Entry& entry);
  Breakpoint& place_on_line(Entry& entry, const std::string& condition);
  Breakpoint& place_on_data(const Entry& entry, const std::string& condition);
  std::string filled_in(std::string_view message) const;

  const Numbering& numbering_;
  Console* console_ = nullptr;
  std::vector<Entry> entries_;
  int64_t last_id_ = 0;
};

}  // namespace ptxrun::debug::dap
