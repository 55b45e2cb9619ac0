#pragma once

#include <chrono>

#include "cli/junit.h"
#include "cli/output.h"
#include "gpu/verdict/judge.h"

namespace ptxrun::cli {

/// Reports each case as it is compared, and sums up: as text or JSON, and as JUnit.
class Report {
 public:
  Report(const Flags& flags, std::string_view command);

  void add(const std::string& name, const Judgement& judgement);
  /// A comparison with a recording, where a recorded fault agrees with any fault.
  void add(const std::string& name, const Comparison& comparison, const Outcome& ours, const Outcome& recorded);
  void add_not_implemented(const std::string& name, std::string_view reason);

  /// The JSON report also gets the members of `more`.
  ExitStatus finish(const Json& more = Json::object());

 private:
  struct Entry {
    std::string_view verdict;
    ExitStatus status = kFine;
    std::string details = {};
    std::string summary = {};      ///< One line, if there is more to say than the verdict.
    std::string conclusions = {};  ///< Lines after the details.
  };

  void add(const std::string& name, const Entry& entry);
  void add_to_json(const Comparison& comparison, const Outcome& ours);

  const Flags& flags_;
  std::string suite_;
  Json cases_ = Json::array();
  std::vector<JunitCase> junit_cases_;
  std::chrono::steady_clock::time_point case_start_ = std::chrono::steady_clock::now();
  std::string device_;
  size_t agreeing_ = 0;
  size_t allowed_ = 0;
  ExitStatus status_ = kFine;
};

}  // namespace ptxrun::cli
