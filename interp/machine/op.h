#pragma once

#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <vector>

#include "interp/ir/program.h"
#include "interp/machine/registers.h"

namespace ptxrun::machine {

class Block;
class Op;
struct Site;

/// What a handler is given each time that its op runs: the running threads that pass the op's guard.
struct Step {
  Block& block;
  const Registers& registers;
  const ThreadSet& threads;
};

using Executor = void (*)(const Op&, const Step&);

/// A function that runs ops whose parameters are a `Parameters`. ops/handler.h makes these.
template <class Parameters>
struct Handler {
  Executor run;
  const char* signature;  ///< Holds the name of the C++ function, for printing.
};

/// The parameter type of a handler that needs only its slots.
struct NoParameters {};

/// An instruction is lowered to ops. Each has a handler, the slots that it works on, and parameters of the type that
/// the handler takes. That type says what kind of op it is, so passes ask get_if<Jump>() and the like.
class Op {
 public:
  template <class Parameters>
  Op(Handler<Parameters> handler, std::vector<Slot> operands, Parameters parameters) : slots(std::move(operands)) {
    rewrite(handler, std::move(parameters));
  }

  /// Changes what the op does. Its slots, guard and instruction stay.
  template <class Parameters>
  void rewrite(Handler<Parameters> handler, Parameters parameters) {
    run_ = handler.run;
    signature_ = handler.signature;
    parameters_.reset();
    if constexpr (!std::is_same_v<Parameters, NoParameters>)
      parameters_ = std::make_unique<Typed<Parameters>>(std::move(parameters));
  }

  void run(const Step& step) const { run_(*this, step); }

  /// Null if its parameters have another type.
  template <class Parameters>
  const Parameters* get_if() const {
    const Untyped* const held = parameters_.get();
    return held != nullptr && typeid(*held) == typeid(Typed<Parameters>) ? &get<Parameters>() : nullptr;
  }
  /// Unchecked, for the op's own handler, which cannot have been given another type.
  template <class Parameters>
  const Parameters& get() const {
    return static_cast<const Typed<Parameters>&>(*parameters_).value;
  }

  /// Such as `@r4.pred load<int> r128.32, r256.64 {global+16}`.
  std::string text() const;

  std::optional<Slot> guard;
  std::vector<Slot> slots;                       ///< Results first.
  const ir::Instruction* instruction = nullptr;  ///< The one that it was lowered from.
  const Site* site = nullptr;  ///< Null unless the kernel is observed, and for a jump that the source only implies.
  bool is_uniform = false;     ///< All its slots are uniform, so it is run for one warp on behalf of all.
  bool is_hoisted = false;     ///< It is run for all threads before the first block, and later only counts as a step.
  bool begins_site = false;
  bool ends_site = false;  ///< It is only there for observers or counters, and counts as no step.
  // In a counted kernel, the indexes of two counters, or 0 for none. See counters.h.
  uint32_t arrivals = 0;  ///< Of the threads that come to the op.
  uint32_t passes = 0;    ///< Of those that pass its guard or, if it has none, for which its last slot holds.

 private:
  /// Untyped and Typed hold parameters of any type.
  struct Untyped {
    virtual ~Untyped() = default;
    virtual std::string text() const = 0;
  };
  template <class Parameters>
  struct Typed final : Untyped {
    explicit Typed(Parameters parameters) : value(std::move(parameters)) {}
    /// Parameters that only restate the instruction's modifiers need no text().
    std::string text() const override {
      if constexpr (requires { value.text(); }) return value.text();
      if constexpr (std::is_integral_v<Parameters>) return std::to_string(value);
      return {};
    }
    Parameters value;
  };

  Executor run_ = nullptr;
  std::unique_ptr<const Untyped> parameters_;
  const char* signature_ = nullptr;
};

}  // namespace ptxrun::machine
