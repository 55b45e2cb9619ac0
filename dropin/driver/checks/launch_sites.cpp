#include "dropin/driver/checks/launch_sites.h"

#include <algorithm>
#include <set>
#include <utility>

#include "dropin/driver/queues.h"

namespace ptxrun::dropin {
namespace {

thread_local const CallSite* site_of_node = nullptr;

struct LaunchSites {
  /// Past this many for one kernel, it has too many to look up.
  static constexpr size_t kMost = 64;

  std::map<std::string, std::set<CallSite>> by_kernel;
};

SourceFrame only_launch_site_of(const std::string& kernel) {
  const std::set<CallSite>& sites = the<LaunchSites>().by_kernel[kernel];
  if (sites.empty() || sites.size() > LaunchSites::kMost) return {};
  SourceFrame first = sites.begin()->launch_site();
  const bool is_only = std::ranges::all_of(sites, [&](const CallSite& each) { return each.launch_site() == first; });
  return is_only ? first : SourceFrame();
}

}  // namespace

CallSite site_of_launch() { return site_of_node != nullptr ? *site_of_node : site_of_submitter(); }

NodeScope::NodeScope(const CallSite& site) : outer_(site_of_node) {
  if (site != CallSite()) site_of_node = &site;
}

NodeScope::~NodeScope() { site_of_node = outer_; }

void note_launch_of(const std::string& kernel) {
  std::set<CallSite>& sites = the<LaunchSites>().by_kernel[kernel];
  if (sites.size() <= LaunchSites::kMost) sites.insert(site_of_launch());
}

void add_running_launch(sanitize::Report& report) {
  using enum sanitize::Kind;
  // An undefined value or a freed block may come from an earlier launch.
  const bool has_history = report.kind == kUninitialized || report.kind == kUseAfterFree || report.kind == kLeak;
  for (sanitize::Report::Side& side : std::span(report.sides).first(has_history ? 1 : report.sides.size())) {
    if (side.actor != sanitize::Report::Side::Actor::kHost) side.launch_site = site_of_launch().launch_site();
  }
}

void add_earlier_launches(sanitize::Report& report) {
  for (sanitize::Report::Side& side : report.sides) {
    if (side.actor != sanitize::Report::Side::Actor::kHost && side.launch_site.file.empty())
      side.launch_site = only_launch_site_of(side.kernel);
  }
}

}  // namespace ptxrun::dropin
