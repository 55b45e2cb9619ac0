// Random programs that are valid, that end, and whose results the manual fixes. docs/internals/generator.md says what
// they hold.
#pragma once

#include "interp/isa/profile.h"
#include "interp/launch/case.h"

namespace ptxrun::fuzz {

/// A random program, and the launch that runs it.
struct Generated {
  Case launch;  ///< Its PTX file is `INDEX.ptx`.
  std::string header;
  std::string definitions;
  bool has_convention = true;  ///< False if a function has several results, which turns the ABI off.

  std::string text() const { return header + definitions; }
  Launch prepared() const { return prepare(launch, {{launch.ptx.front(), text()}}); }
  bool can_share_module_with(const Generated& other) const {
    return header == other.header && has_convention == other.has_convention;
  }
  /// Writes `INDEX.ptx` and `INDEX.toml`, and returns the latter.
  std::filesystem::path write_to(const std::filesystem::path& folder) const;
};

/// The same numbers give the same program on any machine, within a release. Campaigns rely on that to resume.
/// The program uses what this GPU has.
Generated generate(uint64_t seed, uint64_t index, const isa::Profile& gpu = isa::default_profile());

}  // namespace ptxrun::fuzz
