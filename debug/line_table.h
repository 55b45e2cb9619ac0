// Where a source line or an inlined call begins among a function's instructions. PTX has no marks for the start of a
// statement or the end of a prologue, so they are worked out from the `.loc` lines and the control flow.
#pragma once

#include <deque>
#include <map>

#include "debug/places.h"
#include "interp/ir/control_flow.h"

namespace ptxrun::debug {

/// The source lines of one function. An instruction is named by its index in the body.
class LineTable {
 public:
  /// A place in the source of the function itself, or of one call that is inlined into it.
  struct Row {
    SourceFrame place;
    const Row* caller = nullptr;  ///< Where that call is made.
    uint32_t level = 0;           ///< How many callers it has.
    uint32_t call = 0;            ///< The same for all rows of one call.
    uint32_t line = 0;            ///< The same for all rows of one line of one call.
    bool is_own = false;          ///< It is not in the toolkit.

    /// Itself or one of its callers. Null if it is not that deep.
    const Row* at_level(uint32_t wanted) const;
  };

  explicit LineTable(const ir::Function& function);
  LineTable(const LineTable&) = delete;
  LineTable& operator=(const LineTable&) = delete;

  bool has_lines() const { return !rows_.empty(); }
  const std::deque<Row>& rows() const { return rows_; }
  uint32_t index_of(Frame frame) const;
  /// The innermost row of an instruction, and the row of a frame. They are null unless the function has lines.
  const Row* row_at(uint32_t index) const { return has_lines() ? row_at_[index] : nullptr; }
  const Row* row_of(Frame frame) const;
  Frame frame_at(uint32_t index, uint32_t level) const;
  /// False in the prologue, and where the compiler gave no line.
  bool is_code(uint32_t index) const { return has_lines() && is_code_[index]; }
  bool has_code_on(const Row& row) const { return row.line < lines_with_code_.size() && lines_with_code_[row.line]; }
  /// The first instruction after the prologue.
  uint32_t body_start() const { return body_start_; }

  /// Whether a step may stop here for the line of `row`, which is the instruction's own or one of its callers.
  bool begins_line(uint32_t index, const Row& row) const;
  /// How many inlined calls the instruction is the first of.
  uint32_t calls_entered_at(uint32_t index) const;
  /// The instructions of which a thread meets one each time that it passes through the row's line, or through its call.
  const std::vector<uint32_t>& starts_of_line(const Row& row) const { return starts({&row, false}); }
  const std::vector<uint32_t>& starts_of_call(const Row& row) const { return starts({&row, true}); }

 private:
  /// The code of a row's line or of its whole call, with all that is inlined there.
  struct Region {
    const Row* row;
    bool is_call;
  };
  /// A range of positions in the reconvergent order, from its header.
  struct Loop {
    uint32_t last = 0;
    uint32_t latch = 0;  ///< An instruction that goes back to the header.
  };

  void read_rows();
  void find_loops();
  void skip_prologue();
  uint32_t block_of(uint32_t index) const;
  /// The rows of the code that may have run last. A null one stands for the function's entry.
  std::vector<const Row*> rows_before(uint32_t index) const;
  bool holds(Region region, uint32_t index) const;
  const std::vector<uint32_t>& starts(Region region) const;
  void drop_hoisted(Region region, std::vector<uint32_t>& firsts, std::vector<bool>& has_part) const;
  bool is_reached_afresh(Region region, uint32_t block, const std::vector<bool>& has_part) const;
  bool leads_straight_to(Region region, uint32_t index, const std::vector<uint32_t>& others) const;
  void add_unrolled_copies(Region region, std::vector<uint32_t>& found) const;

  const ir::Function& function_;
  bool is_python_ = false;
  std::deque<Row> rows_;
  std::vector<const Row*> row_at_;
  std::vector<bool> is_code_;
  std::vector<bool> lines_with_code_;
  uint32_t body_start_ = 0;
  ir::ControlFlow flow_;
  std::vector<uint32_t> order_;
  std::vector<uint32_t> position_;  ///< Of each block in `order_`.
  std::vector<std::vector<uint32_t>> predecessors_;
  std::map<uint32_t, Loop> loops_;  ///< By the position of the header.
  mutable std::map<std::pair<bool, uint32_t>, std::vector<uint32_t>> starts_;
};

/// The tables of a program's functions, each made when it is first needed. A fork may use a pointer to this, but the
/// tables that it has there are its own.
class LineTables {
 public:
  const LineTable& of(const ir::Function& function) const {
    return tables_.try_emplace(&function, function).first->second;
  }

 private:
  mutable std::map<const ir::Function*, LineTable> tables_;
};

}  // namespace ptxrun::debug
