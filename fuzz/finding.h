#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ptxrun::fuzz {

/// One program's failure.
struct Finding {
  uint64_t seed = 0;
  uint64_t program = 0;
  std::string symptom;                ///< "wrong code", or "compiler crash in libfoo.so+0x1234".
  std::vector<std::string> subjects;  ///< Where it shows: "level 4".
  /// Beyond loading and storing: those that reduction left, or all of a program that hangs. Otherwise none.
  std::vector<std::string> instructions = {};
  double reduction_seconds = 0;

  /// Equal for most duplicates: "wrong code at level 4: abs.s16 cvt.s16". A crash's site is enough.
  std::string signature() const;
  bool has_crash_site() const;
  bool is_hang() const { return symptom.ends_with("hang"); }
  bool is_reduced() const { return reduction_seconds > 0; }
  /// Within the campaign's folder: where the program is stored, and where its reduced form is.
  std::filesystem::path folder() const;
  std::filesystem::path reduced_folder() const;
};

}  // namespace ptxrun::fuzz
