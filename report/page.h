// The page of --report; see docs/guides/report.md.
#pragma once

#include "interp/finding.h"
#include "interp/observe/profile.h"
#include "report/evidence.h"

namespace ptxrun::report {

struct PageKernel {
  /// It has no functions if its code is not to be shown.
  const observe::KernelProfile* profile = nullptr;
  bool is_counted = true;
  std::string origin = {};  ///< What tells it from others of its name, such as its case.
};

/// The verdict on one launch, or on several alike.
struct PageVerdict {
  enum class Standing : uint8_t { kAgrees, kAllowed, kUnchecked, kFinding };

  std::string name = {};
  Standing standing = Standing::kAgrees;
  std::string kind = {};
  std::string summary = {};
  std::string details = {};  ///< The lines that are printed.
  uint64_t launches = 1;
  std::optional<size_t> kernel = {};  ///< An index into the page's.
  Evidence evidence = {};
};

PageVerdict::Standing standing_of(Verdict verdict);

struct PageContents {
  std::string title = {};
  std::string checks = {};  ///< A sentence on what was looked for.
  std::string ending = {};  ///< How the run failed, if it did.
  std::vector<PageKernel> kernels = {};
  std::span<const sanitize::Finding> findings = {};       ///< A bug may have one for each kernel, as in a FindingLog.
  std::optional<std::vector<PageVerdict>> verdicts = {};  ///< Only diff has these.
};

/// Reads the source files that the kernels and the findings name.
std::string html_of(const PageContents& contents);

}  // namespace ptxrun::report
