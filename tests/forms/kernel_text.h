// What the generators of whole kernels share.
#pragma once

#include <fmt/format.h>

#include "interp/isa/mnemonic.h"
#include "support/text.h"
#include "tests/forms/recorded_case.h"

namespace ptxrun::testing {

/// Every spelling in a family that the recorded GPU and the interpreter can both run.
std::vector<isa::Mnemonic> runnable_spellings(Family family);
bool is_runnable(const isa::Mnemonic& mnemonic);

StableRandom random_for(std::string_view name, uint64_t seed = 0);

/// A launch, and its kernel, a line at a time. The kernel finds %tid.x in `t`, and its index in the grid in `i`.
class KernelText {
 public:
  KernelText(uint32_t blocks, uint32_t threads);

  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    body_ += fmt::format(format, std::forward<Values>(values)...) + '\n';
  }

  /// A register called `name` holds the buffer's address.
  void add_buffer(const std::string& name, isa::Type type, Bytes data);
  /// Declares `count` registers, loads them from the thread's part of a new buffer, and returns them in braces.
  std::string load_vector(const std::string& name, isa::Type element, uint32_t count, uint32_t bits, Bytes data);
  static std::string vector_named(std::string_view name, uint32_t count);
  /// Stores the registers `name`0, `name`1, ... to a new buffer.
  void store_vector(const std::string& name, isa::Type element, uint32_t count, uint32_t bits);
  /// The block copies `bytes` between shared memory and its own part of a buffer.
  void copy_to_shared(std::string_view address, std::string_view buffer, uint32_t bytes);
  void copy_from_shared(std::string_view buffer, std::string_view address, uint32_t bytes);

  Launch finish() &&;

  Launch launch;
  std::string header = ".version 9.0\n.target sm_90a\n.address_size 64\n";
  std::string parameters;
  std::string directives;

 private:
  void copy(std::string_view address, std::string_view buffer, uint32_t bytes, std::string_view move);

  std::string body_;
};

}  // namespace ptxrun::testing
