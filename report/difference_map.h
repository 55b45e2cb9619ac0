#pragma once

#include "interp/launch/launch.h"
#include "support/wire.h"

namespace ptxrun::report {

/// Where the elements of a buffer differ, in a size that is bounded whatever the buffer's.
struct DifferenceMap {
  /// Neighbouring grains, in each of which `count` elements differ.
  struct Run {
    uint64_t first_grain = 0;
    uint64_t end_grain = 0;
    uint64_t count = 0;
  };
  struct Element {
    Uint128 interpreter = 0;
    Uint128 gpu = 0;
    uint64_t index = 0;
  };

  std::string name = {};
  isa::Type type = isa::Type::kB8;
  uint64_t elements = 0;
  uint64_t row_length = 0;  ///< 0 unless it is known to be a matrix.
  uint64_t count = 0;       ///< Of those that differ.
  // The indexes of three that do.
  uint64_t first = 0;
  uint64_t last = 0;
  uint64_t furthest = 0;
  uint64_t grain = 1;  ///< In elements. It is 1 unless that would take too many runs.
  std::vector<Run> runs = {};
  /// In order. These are all of a small buffer; otherwise the first that differ, and some from every part.
  std::vector<Element> values = {};
};

auto members_of(wire::Is<DifferenceMap> auto& map) {
  auto& [name, type, elements, row_length, count, first, last, furthest, grain, runs, values] = map;
  return std::tie(name, type, elements, row_length, count, first, last, furthest, grain, runs, values);
}

/// Elements differ as they do for compare(), so within the buffer's tolerance they agree.
DifferenceMap map_differences(const Buffer& buffer, const Bytes& interpreter, const Bytes& gpu);

}  // namespace ptxrun::report
