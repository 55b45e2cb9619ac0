// What the sanitizers find.
#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "interp/machine/code.h"
#include "support/fault.h"

namespace ptxrun::sanitize {

enum class Kind : uint8_t { kRace, kUninitialized, kUseAfterFree, kLeak, kDivergentBarrier, kMemberMask };

struct Report {
  /// One thread's part in it.
  struct Side {
    std::string role;  ///< "write of 4 bytes", "allocated"
    Dim3 block;
    Dim3 thread;
    Fault::Frame frame;
  };

  Kind kind = Kind::kRace;
  std::string message;
  std::vector<Side> sides;  ///< The guilty one first.
  std::string hint = {};
  uint64_t count = 1;  ///< Of the times that these sites met; the sides are the first.
};

std::string_view name_of(Kind kind);
std::string to_string(const Report& report);

/// `thread` is its number in the block at `block`.
Report::Side side_at(const machine::Site& site, Dim3 block, Dim3 block_size, uint32_t thread, std::string role);

/// Keeps one report for each kind and pair of sites, in the order found.
class Reports {
 public:
  /// `make` returns the Report, and is called only if it is the first for these sites. `other` may be null.
  template <class Make>
  void add(Kind kind, const machine::Site& site, const machine::Site* other, const Make& make) {
    if (!count_again(kind, site, other)) add_new(kind, make());
  }

  const std::vector<Report>& all() const { return reports_; }
  /// Called while the machine stands where the report was made.
  std::function<void(const Report&)> on_new;

 private:
  bool count_again(Kind kind, const machine::Site& site, const machine::Site* other);
  void add_new(Kind kind, Report report);

  std::vector<Report> reports_;
  std::map<std::tuple<Kind, const ir::Instruction*, const ir::Instruction*>, size_t> indexes_;
};

}  // namespace ptxrun::sanitize
