#pragma once

#include <map>

#include "report/listing.h"
#include "report/page.h"

namespace ptxrun::report {

/// A page's findings, each with the lines of source and the rows of PTX that it involves.
class FindingList {
 public:
  /// There is a listing for each kernel.
  FindingList(std::span<const PageKernel> kernels, std::span<const Listing> listings, SourceFiles& files)
      : kernels_(kernels), listings_(listings), files_(files) {}

  /// The findings of one bug in several kernels become one.
  void add(const sanitize::Finding& finding);
  /// Returns the finding's index.
  size_t add(const PageVerdict& verdict);

  const Json& to_json() const { return findings_; }

 private:
  /// The first sides that a finding gets are shown. Later ones only mark rows of other kernels.
  void add_sides(Json& finding, std::span<const Side> sides, std::optional<size_t> known_kernel);
  Json json_of(const Side& side);

  std::span<const PageKernel> kernels_;
  std::span<const Listing> listings_;
  SourceFiles& files_;
  Json findings_ = Json::array();
  std::map<std::pair<std::string, bool>, size_t> by_identity_;  ///< And by whether it is suppressed.
};

}  // namespace ptxrun::report
