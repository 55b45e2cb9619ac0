// Which part of a launch to trace. docs/guides/tracing.md gives the grammar.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "interp/machine/threads.h"
#include "support/fault.h"

namespace ptxrun::observe {

/// Filters with one key are alternatives, and every key that has any must be met.
class TraceFilter {
 public:
  /// Each is KEY=VALUE. Throws BadInput.
  explicit TraceFilter(std::span<const std::string> filters);

  bool takes_block(Dim3 block) const;
  machine::ThreadSet threads_taken(Dim3 block_size) const;
  /// `mnemonic` is such as "ld.global.f32".
  bool takes_instruction(const Fault::Frame& frame, std::string_view mnemonic) const;

 private:
  struct Range {
    uint32_t first = 0;
    uint32_t last = 0;

    bool holds(uint32_t number) const { return first <= number && number <= last; }
  };
  using Box = std::array<Range, 3>;
  struct Lines {
    std::string file;  ///< The last parts of its path, or none.
    Range range;

    bool hold(std::string_view path, uint32_t line) const;
  };

  void add(std::string_view key, std::string_view value);
  static Range parse_range(std::string_view text);
  static Box parse_box(std::string_view text);
  static Lines parse_lines(std::string_view text);
  static bool holds(const std::vector<Box>& boxes, Dim3 position);

  std::vector<Box> blocks_;
  std::vector<Box> threads_;
  std::vector<Range> warps_;
  std::vector<Lines> ptx_lines_;
  std::vector<Lines> source_lines_;
  std::vector<std::string> functions_;
  std::vector<std::string> mnemonics_;
};

}  // namespace ptxrun::observe
