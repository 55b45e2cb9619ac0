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
  /// Those that are left after reduction, beyond loading and storing. None if it was not reduced.
  std::vector<std::string> instructions = {};
  double reduction_seconds = 0;

  /// Equal for most duplicates: "wrong code at level 4: abs.s16 cvt.s16". A crash's site is enough.
  std::string signature() const;
  bool has_crash_site() const;
  /// Within the campaign's folder: where the program is stored, and where its reduced form is.
  std::filesystem::path folder() const;
  std::filesystem::path reduced_folder() const;
};

}  // namespace ptxrun::fuzz
