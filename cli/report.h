#pragma once

#include <chrono>

#include "cli/junit.h"
#include "cli/output.h"
#include "gpu/verdict/judge.h"

namespace ptxrun::cli {

/// The indented lines that follow a case's differences: its summary, and the first difference if that was looked for.
std::string conclusions_of(const Judgement& judgement);

/// Reports each case as it is judged, and sums up: as text or JSON, and as JUnit.
class Report {
 public:
  Report(const Flags& flags, const std::string& command) : flags_(flags), suite_("ptxrun." + command) {}

  void add(const std::string& name, const Judgement& judgement);
  /// The JSON report has the members of `json` too.
  ExitStatus finish(Json json = Json::object());

 private:
  const Flags& flags_;
  std::string suite_;
  Json cases_ = Json::array();
  std::vector<JunitCase> junit_cases_;
  std::chrono::steady_clock::time_point case_start_ = std::chrono::steady_clock::now();
  std::string device_;
  size_t agreeing_ = 0;
  size_t allowed_ = 0;
  size_t departing_ = 0;  ///< These agree too, with the model of their compiler.
  ExitStatus status_ = kFine;
};

}  // namespace ptxrun::cli
