// One small kernel for each form that computes something, generated from the form table.
#pragma once

#include <string>
#include <vector>

#include "interp/isa/mnemonic.h"
#include "launch/launch.h"

namespace ptxrun::testing {

struct FormCase {
  static constexpr uint32_t kThreads = 2048;

  struct Register {
    std::string name;
    isa::Type type;
  };

  std::string_view family;
  std::string text;  ///< The instructions under test, which also name the case.
  std::vector<Register> sources;
  std::vector<Register> results;
  /// For an instruction with an address: its space, and the type of what each thread finds there.
  std::optional<std::pair<isa::Space, isa::Type>> memory;

  /// The buffers are the sources, the results, and the memory if there is any.
  Launch launch() const;
  /// The bytes that the kernel wrote.
  Bytes answer(const Outcome& outcome) const;
};

/// Modifiers that only order memory or steer caches are left out, as are forms that are not functions of their
/// operands.
std::vector<FormCase> form_cases();

std::string digest_of(const Bytes& answer);

}  // namespace ptxrun::testing
