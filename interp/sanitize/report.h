// What the sanitizers find.
#pragma once

#include <functional>
#include <map>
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
  };

  Kind kind = Kind::kRace;
  std::string message;
  std::vector<Side> sides;  ///< The offending one comes first.
  std::string hint = {};
  uint64_t count = 1;  ///< How often it occurred. The sides are those of the first time.
};

std::string_view name_of(Kind kind);
std::string to_string(const Report& report);

/// Keeps one report for each kind and pair of sites, in the order found.
class Reports {
 public:
  /// `make` returns the Report, and is called only if it is the first for these sites. `other` may be null.
  void add(Kind kind, const machine::Site& site, const machine::Site* other, const auto& make) {
    if (!count_again(kind, site, other)) add_new(kind, make());
  }

  const std::vector<Report>& all() const { return reports_; }
  /// Called for each new report, while the machine is still at the offending instruction.
  std::function<void(const Report&)> on_new;

 private:
  bool count_again(Kind kind, const machine::Site& site, const machine::Site* other);
  void add_new(Kind kind, Report report);

  std::vector<Report> reports_;
  std::map<std::tuple<Kind, const ir::Instruction*, const ir::Instruction*>, size_t> indexes_;
};

}  // namespace ptxrun::sanitize
