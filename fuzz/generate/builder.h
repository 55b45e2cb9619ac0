#pragma once

#include "fuzz/generate/body.h"
#include "fuzz/generate/draft.h"

namespace ptxrun::fuzz {

/// What a reader sees of a float.
enum class Reading : uint8_t {
  kBits,    ///< Everything. A NaN's sign and payload are not specified, so they are first set to ones.
  kNumber,  ///< Only that a NaN is a NaN.
};

/// Writes one function, and knows which registers hold a defined value at the point that it has reached. Every value
/// that no statement reads is stored, or folded into one that is, so that little of the program is dead.
class Builder : public Body {
 public:
  /// The kernel's strides are known only at the end, and replace these.
  static constexpr std::string_view kInputStride = "INPUT_STRIDE";
  static constexpr std::string_view kOutputStride = "OUTPUT_STRIDE";

  /// A function that `caller` calls, or else the kernel.
  explicit Builder(Draft& own_draft, const Builder* caller = nullptr);

  void statements(uint32_t count);
  /// Statements that only some paths reach. Call prepare_to_nest() before the branch.
  void nested(bool stays_converged, const std::function<void()>& write);
  void prepare_to_nest();
  /// Ends the kernel by storing the values that are still unread.
  void finish();
  /// For a function to return: a register that all those values went into.
  std::string digest(isa::Type type);

  // Operands. All but constants may emit instructions.

  /// A register or a constant.
  std::string source(isa::Type type, Reading reading = Reading::kBits);
  std::string source_register(isa::Type type, Reading reading = Reading::kBits);
  /// In braces, or a vector register.
  std::string source_vector(isa::Type type, uint32_t count, bool may_be_register = true);
  /// Held in a register if the type has no literals.
  std::string constant(isa::Type type);
  /// A u32 from 0 to `mask`, which is one less than a power of two.
  std::string masked(uint32_t mask);
  /// "p" or "!p".
  std::string condition();
  /// "@p ", or more often nothing.
  std::string maybe_guard();
  /// Something that the compiler cannot know. Only in the kernel.
  std::string load_input(isa::Type type, bool is_uniform = false);
  /// Whether the newest value is unread, and would suit.
  bool follows_on(isa::Type type) const;

  // Results become sources once their statement is over.

  /// A new register, or a variable.
  std::string result(isa::Type type);
  std::string result_vector(isa::Type type, uint32_t count);
  /// A register that has a value already, so that it may be written under a guard.
  std::string variable(isa::Type type);
  /// Makes a value of a temporary.
  void offer(std::string name, isa::Type type);
  /// Makes the results so far into sources.
  void end_statement();
  /// The register, with any NaN made all ones.
  std::string exact(const std::string& name, isa::Type type);

  // The kernel's registers.

  std::string thread_index();
  std::string input_buffer();
  std::string output_buffer();
  /// This thread's records. The blocks have the same inputs.
  std::string own_input();
  std::string own_output();

  bool is_kernel() const { return is_kernel_; }
  bool is_converged() const { return is_converged_ && !some_have_left; }
  uint32_t depth() const { return depth_; }

  Draft& draft;
  Random& random;
  const Mix& mix;
  /// Whether operands may be components, as in `v.x`. ptxas rejects them in the instructions that it expands as text.
  bool allows_components = false;
  bool in_loop = false;
  bool some_have_left = false;

 private:
  struct Value {
    std::string name;
    isa::Type type;  ///< Bits, a predicate, or a float whose NaNs are not yet exact.
    bool is_variable = false;
    bool is_read = false;

    bool is_sum() const { return is_variable && type == isa::Type::kB32; }
  };

  void statement();
  std::string fresh(isa::Type type);
  std::optional<size_t> choose(const std::function<bool(const Value&)>& suits);
  std::optional<std::string> free_variable(isa::Type type);
  std::string read(size_t index, isa::Type type, Reading reading);
  std::string convert(const std::string& name, isa::Type from, isa::Type to);
  void use_up(size_t first);

  std::vector<Value> values_;
  std::vector<Value> results_;        ///< Of the statement being written.
  std::vector<std::string> written_;  ///< Its variables; one instruction must not write a register twice.
  bool is_kernel_;
  bool is_converged_;
  uint32_t depth_;
};

}  // namespace ptxrun::fuzz
