// The control-flow graph of one function, with a node for each statement, and its use-def chains.
#pragma once

#include "fuzz/reduce/editable_program.h"

namespace ptxrun::reduce {

/// One read or write of a Location by a statement.
struct Access {
  uint32_t location = 0;
  const Operand* operand = nullptr;  ///< Null for a guard and the carry.
  const Term* term = nullptr;        ///< Null for the carry.
  /// For a read, its reaching definitions in order. Flow::end() comes last if some path reaches it with no write.
  std::vector<uint32_t> writers = {};
  bool overwrites = false;  ///< For a write, whether nothing of the old value can stay.
};

/// What holds a value: a register, a component of one, the carry flag or a call's .param variable.
struct Location {
  Term term;
  const Register* reg = nullptr;
};

/// Points into the function, so any edit of that invalidates it.
class Flow {
 public:
  struct Node {
    std::vector<uint32_t> successors;  ///< A jump's targets come before the next statement.
    std::vector<uint32_t> predecessors;
    std::vector<Access> reads;
    std::vector<Access> writes;
    bool is_reachable = false;
    bool writes_outside = false;  ///< It writes a register of the module, or a parameter of the function.
  };

  explicit Flow(const Function& function);

  const Function& function() const { return function_; }
  /// The node past the last statement, which stands for returning and reads the results.
  uint32_t end() const { return static_cast<uint32_t>(function_.body.size()); }
  const Node& operator[](size_t index) const { return nodes_[index]; }
  const Location& location(uint32_t index) const { return locations_[index]; }

  /// Adds the backward slice of `starts` to `members`. `follows` may cut the search at a read.
  void add_slice(std::vector<uint32_t> starts, std::vector<bool>& members,
                 const std::function<bool(uint32_t, const Access&)>& follows = {}) const;
  /// The locations that the statement writes and something reads.
  std::vector<uint32_t> used_results(uint32_t index) const;
  /// The names of the locations that may be read before they are written.
  Names uninitialized() const;

 private:
  void link_statements();
  void find_accesses(uint32_t index);
  void add_accesses(std::vector<Access>& to, const Term& term, Access access);
  uint32_t location_for(Term term, const Register* reg);
  void find_writers(uint32_t index, Access& read);

  const Function& function_;
  std::vector<Node> nodes_;
  std::vector<Location> locations_;
  std::map<std::string, uint32_t, std::less<>> location_numbers_;
  std::map<std::string_view, const Declaration*> declarations_;
  std::set<std::pair<uint32_t, uint32_t>> used_;  ///< Each write that is read: its statement and its location.
  std::vector<const Access*> last_search_;        ///< For each node, the read whose search came by last.
};

}  // namespace ptxrun::reduce
