#pragma once

#include <optional>

#include "interp/observe/profile.h"
#include "report/side.h"
#include "report/source_files.h"

namespace ptxrun::report {

/// A kernel's PTX and that of the functions that it calls, with a row for each line that is worth reading.
class Listing {
 public:
  struct Row {
    const observe::FunctionProfile* function = nullptr;
    uint32_t ptx_line = 0;
    std::string_view text = {};
    std::span<const observe::InstructionProfile> instructions = {};  ///< Those that start on the line.
    std::optional<size_t> stack = {};                                ///< That of the first of them.

    observe::Counts counts() const;
  };
  struct Frame {
    size_t file = 0;
    uint32_t line = 0;
    std::string_view function;

    auto operator<=>(const Frame&) const = default;
  };

  /// The profile must outlive this.
  Listing(const observe::KernelProfile& kernel, SourceFiles& files);

  const std::vector<Row>& rows() const { return rows_; }
  /// The line of source at which the row counts. Null if it has none.
  const Frame* own_frame_of(const Row& row) const;
  /// The row of the side's instruction, if the kernel has it.
  std::optional<size_t> row_of(const Side& side) const;

  Json to_json() const;

 private:
  struct Stack {
    std::vector<Frame> frames;
    size_t own = 0;
  };

  void add_rows_of(const observe::FunctionProfile& function);
  void find_stacks(SourceFiles& files);

  std::vector<Row> rows_;
  std::vector<Stack> stacks_;
};

}  // namespace ptxrun::report
