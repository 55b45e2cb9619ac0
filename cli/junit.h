#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace ptxrun::cli {

struct JunitCase {
  enum class Result : uint8_t { kPassed, kFailed, kSkipped };

  std::string name;
  Result result = Result::kPassed;
  std::string type;
  std::string message;
  std::string details;
  double seconds = 0;
};

/// The cases as one suite, in the XML that CI servers read.
std::string junit_report(std::string_view suite, std::span<const JunitCase> cases);

}  // namespace ptxrun::cli
