// What fails a sanitized run, in one form for suppressions, summaries and CI's files.
#pragma once

#include "interp/sanitize/report.h"

namespace ptxrun::sanitize {

struct Finding {
  enum class Category : uint8_t {
    kReport,
    kFault,         ///< It ended the run, or the program's use of its context, so it cannot be suppressed.
    kPassedFault,   ///< It failed only its own launch.
    kUncheckedWork  ///< The sanitizer could not do its job. This has no sides.
  };

  Category category = Category::kReport;
  std::string kind;  ///< The name of the report's or the fault's kind.
  Report report;
  std::string text;  ///< As it is printed.
  std::string identity;
  uint64_t schedule = 0;                    ///< The seed with which it was first found.
  std::vector<uint32_t> suppressions = {};  ///< The indexes of the entries that match it.

  bool is_suppressed() const { return !suppressions.empty(); }
  bool can_be_suppressed() const { return category == Category::kReport || category == Category::kPassedFault; }
  /// The symbol of the first kernel that is involved; empty if only the host is.
  std::string kernel() const;
  /// The like of "race at k.cu:16 and k.cu:11".
  std::string title() const;
};

/// The kind of a fault in a call of a library, such as cuBLAS.
constexpr std::string_view kLibraryFault = "library fault";

Finding finding_of(const Report& report);
Finding finding_of(const Fault& fault);
Finding library_fault(std::string_view message, Report::Side call);
Finding unchecked_work(std::string_view why);

}  // namespace ptxrun::sanitize
