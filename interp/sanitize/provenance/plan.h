// What a run must do at each instruction to know the origins of its addresses. Most addresses have one origin, which
// is settled here. The others, and the values that they are computed from, get a tag in each thread.
#pragma once

#include "interp/machine/observer.h"
#include "interp/sanitize/provenance/flows.h"

namespace ptxrun::sanitize::provenance {

/// Where a node's origin is found.
struct Holder {
  static constexpr uint32_t kSettled = ~0U;

  uint32_t column = kSettled;  ///< Of tags, in an activation of the node's function.
  Origin origin = kNoObject;   ///< If it is settled.
  // As in PossibleOrigins.
  bool is_rounded = false;
  bool has_unknown = false;
  bool is_passed = false;

  bool is_tagged() const { return column != kSettled; }
  bool may_be_object() const { return is_tagged() || is_object(origin); }
};

/// A Flow that is followed in a run.
struct TagFlow {
  Rule rule;
  Flow::Time time;
  Holder to;
  Holder a;
  Holder b;
  const ir::Value* value;
  uint32_t offset;
  const machine::Code* callee;
};

struct SitePlan {
  /// As in Addresses.
  Holder accessed;
  Holder to;
  Holder from;
  Holder mbarrier;
  Origin allocated = kNoObject;  ///< For an `alloca`.
  machine::Interest interest;
  std::vector<TagFlow> flows;
};

/// Offsets in a block's shared memory.
struct SharedRange {
  uint32_t begin = 0;
  uint32_t end = 0;
};

/// An analysis of a machine::Kernel.
class Plan {
 public:
  explicit Plan(const machine::Kernel& kernel);

  const SitePlan& operator[](const machine::Site& site) const { return plans_[indexes_[site.number]]; }
  /// An access inside this needs nothing done. It is empty but for the usual site, which has one shared array.
  SharedRange safe_range(const machine::Site& site) const { return safe_ranges_[site.number]; }
  uint32_t columns_in(const machine::Code& code) const { return columns_[code.number]; }

  const Objects objects;
  Origin unknown = kNoObject;  ///< That of a value that is not followed.

 private:
  SitePlan& plan_for(const machine::Site& site);

  std::vector<SitePlan> plans_;           ///< The first is that of the sites with nothing to do.
  std::vector<uint32_t> indexes_;         ///< By Site::number.
  std::vector<SharedRange> safe_ranges_;  ///< By Site::number.
  std::vector<uint32_t> columns_;         ///< By Code::number.
};

}  // namespace ptxrun::sanitize::provenance
