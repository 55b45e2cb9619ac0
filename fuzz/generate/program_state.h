#pragma once

#include <string>
#include <vector>

#include "fuzz/generate/forms.h"
#include "fuzz/generate/mix.h"
#include "fuzz/generate/numbers.h"

namespace ptxrun::fuzz {

constexpr uint32_t kWidestAccess = 16;
constexpr uint32_t kChunkBytes = 16;  ///< What asynchronous copies move at a time.
constexpr uint32_t kSwizzleAlignment = 1024;

/// A parameter or result of a .func.
struct Formal {
  Type type = Type::kB32;
  uint32_t count = 1;  ///< Components of a vector register, or elements of an array.
  bool in_register = true;
};

/// A function that has been written, and that later statements may call again.
struct Callee {
  std::string name;
  std::vector<Formal> results;
  std::vector<Formal> inputs;
  bool needs_convergence = false;
};

/// What the functions of a program share while it is being written: its random stream, declarations and parameters.
class ProgramState {
 public:
  /// The output buffer begins with words that all threads update. A part for each thread follows.
  static constexpr uint32_t kContendedBytes = 64;

  ProgramState(uint64_t seed, uint64_t index, isa::Target own_target);

  /// Makes a name for module scope. It has the program's number, so that many programs can share a module.
  std::string new_name(std::string_view stem);
  /// Adds a kernel parameter such as ".u64" or ".align 64 .b8 {}[128]", given an argument as `--arg` takes it.
  std::string add_parameter(std::string_view declaration, std::string argument);

  /// Both return an offset from the thread's own pointer. Each thread gets other numbers, unless they are `given`.
  uint32_t add_input(Type type, uint32_t count = 1, const std::function<Uint128(uint32_t thread)>& given = nullptr);
  uint32_t add_output(uint32_t bytes);
  uint32_t input_stride() const;
  uint32_t output_stride() const;
  /// Draws the inputs, so call it once the constants are all known.
  std::string input_argument();
  std::string output_argument() const;

  /// Draws a mnemonic, most often from this program's favourite rows.
  Mnemonic pick(const Forms& forms);
  /// Draws one with no regard to favourites. For both, the target must have some of the forms.
  Mnemonic draw(const Forms& forms) { return forms.on(target).pick(random); }
  bool has_any(const Forms& forms) const { return forms.on(target).size() != 0; }
  /// Whether the target meets a requirement, written as in the form table.
  bool meets(std::string_view requirement) const { return !isa::Requirement(requirement).unmet_by(target); }
  /// Reads a mnemonic such as "add.s32". Returns nothing if the target lacks it.
  std::optional<Mnemonic> mnemonic(std::string_view text) const;

  const isa::Target target;
  const std::string kernel;
  Random random;
  const Mix mix;
  Numbers numbers;
  int statements_left;

  std::string declarations;  ///< Variables and functions, in order.
  std::vector<Callee> callees;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  uint32_t contended_bytes_used = 0;
  uint32_t shared_bytes = 0;         ///< The size of dynamic shared memory.
  bool needs_target_suffix = false;  ///< It uses a feature of its own architecture, as in sm_90a.
  bool has_tried_to_cancel = false;
  uint32_t tensor_columns = 0;        ///< The size of each of its allocations of tensor memory.
  bool may_allocate = true;           ///< It has not relinquished its permit to allocate tensor memory.
  bool needs_many_registers = false;  ///< One instruction needs them at once, so spilling cannot help.

 private:
  struct Input {
    Type type;
    uint32_t offset;
    std::function<Uint128(uint32_t)> given;
  };

  std::vector<Input> inputs_;
  uint32_t input_bytes_ = 0;
  uint32_t output_bytes_ = 0;
  uint32_t names_ = 0;
};

}  // namespace ptxrun::fuzz
