// Control and data flow between the statements of one function. It lasts until the function is edited.
#pragma once

#include <span>

#include "fuzz/reduce/draft.h"

namespace ptxrun::reduce {

/// A place where a statement reads or writes a cell: a register, a component of one, the carry flag or a call's .param.
struct Access {
  uint32_t cell = 0;
  const Operand* operand = nullptr;  ///< Null for a guard and the carry.
  const Term* term = nullptr;        ///< Null for the carry.
  /// For a read, the statements whose write may reach it, in order, and then Flow::end() if none may.
  std::vector<uint32_t> writers = {};
  bool overwrites = false;  ///< For a write, whether nothing of the old value can stay.
};

struct Cell {
  Term term;
  const Register* reg = nullptr;
};

class Flow {
 public:
  struct Node {
    std::vector<uint32_t> successors;  ///< A jump's targets come before the next statement.
    std::vector<uint32_t> predecessors;
    std::vector<Access> reads;
    std::vector<Access> writes;
    bool is_reachable = false;
    bool writes_outside = false;  ///< A register of the module, or a parameter of the function.
  };

  explicit Flow(const Function& function);

  const Function& function() const { return function_; }
  /// The node past the last statement, which stands for returning and reads the results.
  uint32_t end() const { return static_cast<uint32_t>(function_.body.size()); }
  const Node& operator[](size_t index) const { return nodes_[index]; }
  const Cell& cell(uint32_t index) const { return cells_[index]; }

  /// Adds to `members` these statements and all that they take values from. `follows` may cut the search at a read.
  void add_slice(std::vector<uint32_t> starts, std::vector<bool>& members,
                 const std::function<bool(uint32_t, const Access&)>& follows = {}) const;
  /// The cells that the statement writes and something reads.
  std::vector<uint32_t> used_results(uint32_t index) const;
  /// The names of the cells that may be read before they are written.
  Names uninitialized() const;

 private:
  void link_statements();
  void find_accesses(uint32_t index);
  void add_accesses(std::vector<Access>& to, const Term& term, Access access);
  uint32_t cell_for(Term term, const Register* reg);
  void find_writers(uint32_t index, Access& read);

  const Function& function_;
  std::vector<Node> nodes_;
  std::vector<Cell> cells_;
  std::map<std::string, uint32_t, std::less<>> cell_numbers_;
  std::map<std::string_view, const Declaration*> declarations_;
  std::set<std::pair<uint32_t, uint32_t>> used_;  ///< Writers and their cells.
  std::vector<const Access*> last_search_;        ///< For each node, the read whose search came by last.
};

}  // namespace ptxrun::reduce
