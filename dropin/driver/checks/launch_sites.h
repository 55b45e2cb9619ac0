// Where the host launched the kernels that faults and reports speak of.
#pragma once

#include "dropin/driver/checks/call_site.h"

namespace ptxrun::dropin {

/// The call that launched the running kernel, or that put it in its graph. A kernel that the device launched has its
/// parent's. Without the sanitizer this gives up the lock for a moment, so it is for faults alone.
CallSite site_of_launch();

/// While it lives, this thread's kernels are those of a graph's node that was made at this site.
class NodeScope {
 public:
  explicit NodeScope(const CallSite& site);
  ~NodeScope();
  NodeScope(const NodeScope&) = delete;
  NodeScope& operator=(const NodeScope&) = delete;

 private:
  const CallSite* outer_;
};

/// Call it as each sanitized kernel starts.
void note_launch_of(const std::string& kernel);
/// For a report of the running kernel, fills in the sides that are in this launch.
void add_running_launch(sanitize::Report& report);
/// Fills in each other side, if all the launches of its kernel have come from one line.
void add_earlier_launches(sanitize::Report& report);

}  // namespace ptxrun::dropin
