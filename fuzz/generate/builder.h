#pragma once

#include "fuzz/generate/body.h"
#include "fuzz/generate/program_state.h"

namespace ptxrun::fuzz {

/// How an instruction uses a float operand.
enum class FloatUse : uint8_t {
  kBits,    ///< It sees every bit. A NaN's sign and payload are not specified, so they are first set to ones.
  kNumber,  ///< It treats all NaNs alike.
};

/// Writes one function, and knows which registers hold a defined value at the point that it has reached. Every value
/// that no statement reads is stored, or folded into one that is, so that little of the program is dead.
class Builder : public Body {
 public:
  /// The kernel's strides are known only at the end, and replace these.
  static constexpr std::string_view kInputStride = "INPUT_STRIDE";
  static constexpr std::string_view kOutputStride = "OUTPUT_STRIDE";

  /// Begins a function that `caller` calls, or with no caller, the kernel.
  explicit Builder(ProgramState& own_program, const Builder* caller = nullptr);

  void statements(uint32_t count);
  /// Writes statements that only some paths reach. Call prepare_to_nest() before the branch.
  void nested(bool stays_converged, const std::function<void()>& write);
  void prepare_to_nest();
  /// Ends the kernel by storing the values that are still unread.
  void finish() { consume_unread(0); }
  /// Folds the values that are still unread into one register, for a function to return.
  std::string checksum(Type type);

  // These return source operands, and may emit instructions to compute them.

  /// A register or a constant.
  std::string source(Type type, FloatUse use = FloatUse::kBits);
  std::string source_register(Type type, FloatUse use = FloatUse::kBits);
  /// A list in braces, or a vector register.
  std::string source_vector(Type type, uint32_t count, bool may_be_register = true);
  /// A literal, or a register if the type has no literals.
  std::string constant(Type type);
  /// A constant in some unusual spelling, or a register that is declared with a type other than bits. Not all vectors
  /// can hold these.
  std::string odd_source(Type type, FloatUse use);
  /// A special register of 32 bits whose value the launch fixes. Only some may be read as 16 bits.
  std::string special_register(bool is_short = false);
  /// A u32 from 0 to `mask`, which is one less than a power of two.
  std::string masked(uint32_t mask);
  /// "p" or "!p".
  std::string condition();
  /// "@p ", or more often nothing.
  std::string maybe_guard();
  /// A value that the compiler cannot know. Only the kernel can load one.
  std::string load_input(Type type, bool is_uniform = false);
  /// Whether the newest value is unread, and is of this type.
  bool can_chain(Type type) const;

  // Results become sources once their statement is over.

  /// A new register, or one that may be overwritten.
  std::string result(Type type);
  std::string result_vector(Type type, uint32_t count);
  /// A register that has a value already, so that it may be written under a guard.
  std::string variable(Type type);
  /// Makes a temporary into a result.
  void offer(std::string name, Type type);
  /// Makes the results so far into sources.
  void end_statement();
  /// Returns a register with the same value, but with all ones for any NaN.
  std::string canonicalize(const std::string& name, Type type);

  /// Adds a pointer or a handle to the kernel's parameters, given as `--arg` takes it, and loads it.
  std::string load_argument(std::string argument);

  // These return registers that the kernel sets at its start.

  std::string thread_index();
  std::string input_buffer();
  std::string output_buffer();
  /// These point to this thread's part of each buffer. All blocks share the same inputs.
  std::string own_input();
  std::string own_output();

  bool is_kernel() const { return is_kernel_; }
  bool is_converged() const { return is_converged_ && !some_have_left; }
  uint32_t depth() const { return depth_; }

  ProgramState& program;
  Random& random;
  const Mix& mix;
  /// Whether operands may be components, as in `v.x`. ptxas rejects them in the instructions that it expands as text.
  bool allows_components = false;
  bool in_loop = false;
  bool some_have_left = false;  ///< Some threads may have returned or exited by now.

 private:
  struct Value {
    std::string name;
    Type type;                 ///< Bits, a predicate, or a float whose NaNs are not yet canonical.
    bool is_variable = false;  ///< It may be overwritten.
    bool is_read = false;

    bool is_sum() const { return is_variable && type == Type::kB32; }
  };

  void statement();
  std::string fresh(Type type);
  std::optional<size_t> choose(const std::function<bool(const Value&)>& suits);
  std::optional<std::string> free_variable(Type type);
  std::string read(size_t index, Type type, FloatUse use);
  std::string convert(const std::string& name, Type from, Type to);
  void consume_unread(size_t first);

  std::vector<Value> values_;
  std::vector<Value> results_;        ///< Those of the statement being written.
  std::vector<std::string> written_;  ///< The variables that it writes, since it must not write one twice.
  bool is_kernel_;
  bool is_converged_;
  uint32_t depth_;
};

}  // namespace ptxrun::fuzz
