// What the sanitizers find.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <tuple>

#include "interp/machine/code.h"
#include "support/fault.h"

namespace ptxrun::sanitize {

enum class Kind : uint8_t {
  kRace,
  kUninitialized,
  kUseAfterFree,
  kLeak,
  kDivergentBarrier,
  kMemberMask,
  kOutOfBounds,
  kMisaligned,
};

struct Report {
  /// One of the instructions involved, and a thread that ran it; or a call or an access by the host.
  struct Side {
    /// How much is known of who acted.
    enum class Actor : uint8_t { kThread, kLaunch, kHost };

    std::string role;  ///< Such as "earlier write" or "malloc".
    Dim3 block;
    Dim3 thread;
    /// For the host, `function` is the API's call, `file` is the binary that made it, and `source` is the place there.
    Fault::Frame frame;
    Actor actor = Actor::kThread;  ///< Only a thread has `block` and `thread`.
    std::string kernel = {};       ///< The entry that was launched; empty for the host.
    std::string stream = {};       ///< Where it matters, such as "stream 3".
    /// The calls that lead to `frame`, innermost first, as far as they are known.
    std::vector<SourceFrame> callers = {};
    std::string host_function = {};  ///< The function of the program that made the host's call, if it has a symbol.
    SourceFrame launch_site = {};    ///< Where the host launched the kernel. It has no file if that is unknown.
    /// For an earlier access in a function of the toolkit that was not inlined, if several of the user's lines call it.
    std::vector<SourceFrame> possible_callers = {};
  };

  Kind kind = Kind::kRace;
  std::string message;
  std::vector<Side> sides;  ///< The offending one comes first.
  std::string hint = {};
  uint64_t count = 1;  ///< How often it occurred. The sides are those of the first time.
};

/// How many reports are shown in full, unless the user chooses another number.
constexpr uint64_t kUsualMaxReports = 50;

/// In the order of Kind.
std::span<const std::string_view> kind_names();
std::string_view name_of(Kind kind);
std::string to_string(const Report& report);

/// Keeps one report for each bug, in the order found. identity_of() in places.h tells bugs apart.
class Reports {
 public:
  /// `make` returns the Report, and is called only if it is the first for these sites. `other` may be null.
  void add(Kind kind, const machine::Site& site, const machine::Site* other, const auto& make) {
    ++additions_;
    const Sites sites = sites_of(kind, site, other);
    if (count_again(sites)) return;
    Report report = make();
    if (complete) complete(report.sides.front());
    indexes_[sites] = merge(kind, std::move(report));
  }
  /// For a report whose sites may be gone.
  void add(const Report& report) { merge(report.kind, report); }
  void clear();
  /// The reports that have occurred again since `on_new` was told of them, with only those further times as the count.
  std::vector<Report> repeats() const;

  const std::vector<Report>& all() const { return reports_; }
  /// It grows whenever a check meets a bug at a site.
  uint64_t additions() const { return additions_; }
  /// Called for each new report, while the machine is still at the offending instruction.
  std::function<void(const Report&)> on_new;
  /// Called before that with the offending side, of which the machine may know more than the check.
  std::function<void(Report::Side&)> complete;

 private:
  using Sites = std::tuple<Kind, const ir::Instruction*, const ir::Instruction*>;

  static Sites sites_of(Kind kind, const machine::Site& site, const machine::Site* other);
  bool count_again(const Sites& sites);
  /// Returns the index of the report of that bug.
  size_t merge(Kind kind, Report report);

  std::vector<Report> reports_;
  std::vector<uint64_t> first_counts_;  ///< By report.
  uint64_t additions_ = 0;
  std::map<Sites, size_t> indexes_;
  std::map<std::string, size_t> by_identity_;
};

}  // namespace ptxrun::sanitize
