// The tree of an expression.
#pragma once

#include <map>

#include "debug/inspect/arithmetic.h"
#include "debug/inspect/names.h"

namespace ptxrun::debug {

/// In a cast to a pointer that names no state space, and so keeps that of its operand.
constexpr Space kUnnamedSpace = Space::kRegister;

struct Node {
  enum class Kind : uint8_t {
    kLiteral,
    kName,
    kMember,  ///< `a.x`, `a.f32` or `a->x`, which only the type of `a` tells apart.
    kIndex,
    kList,
    kUnary,
    kBinary,
    kBoth,
    kEither,
    kChoice,
    kDereference,
    kAddress,
    kCast,
    kReinterpret,  ///< `__float_as_int(a)`
    kInSpace,      ///< `shared a`
    kRepeat,       ///< `a@4`
    kSize,
    kIsNan,
    kOfLane,  ///< `lane(3, a)`
    kOfThread,
    kTensorCell,  ///< `tmem(5, 3)` or `tmem(a)`
    kAssign,
  };

  Kind kind = Kind::kLiteral;
  std::vector<Node> operands = {};
  Value value = {};       ///< A literal's value, or the type or state space of a cast.
  std::string name = {};  ///< Also that of a member, or that of a cast's type if the source may have it.
  std::optional<Operator> op = {};
  bool is_arrow = false;
  bool is_const = false;  ///< The cast says `const`, which is a state space in PTX and a qualifier in the source.
  /// What the name stands for at each instruction where it has been evaluated.
  mutable std::map<NameContext, Meaning> meanings = {};
};

/// Throws BadInput.
Node parse_expression(std::string_view text);
/// Reads a number as C or PTX writes it. Throws BadInput.
Node number_literal(std::string_view text);
Node literal(Type type, Uint128 bits, Value::Origin origin = Value::Origin::kTyped);

}  // namespace ptxrun::debug
