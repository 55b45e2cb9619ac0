#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace ptxrun::fuzz {

/// What the baseline compiler makes of a program that fails.
enum class Standing : uint8_t {
  kNoBaseline,
  kRegression,  ///< It compiles the program rightly.
  kShared,      ///< It fails too.
  kUnsure,      ///< The two could not be compared.
};

/// One program's failure.
struct Finding {
  uint64_t seed = 0;
  uint64_t program = 0;
  std::string symptom;                ///< "wrong code", or "compiler crash in libfoo.so+0x1234".
  std::vector<std::string> subjects;  ///< Where it shows: "level 4".
  /// The instructions that reduction left, or all those of a program that hangs, apart from loads and stores.
  std::vector<std::string> instructions = {};
  double reduction_seconds = 0;
  Standing standing = Standing::kNoBaseline;
  std::string doubt = {};     ///< Why the standing is unsure.
  std::string original = {};  ///< The case that the program is a mutant of.
  bool is_original = false;   ///< That case itself fails, and `program` is its index among the originals.

  /// Most findings of one bug share it, as in "wrong code at level 4: abs.s16 cvt.s16". For a crash it is the symptom.
  std::string signature() const;
  // A journal stores the symptom as text, so these two read it from that.
  bool has_crash_location() const;
  bool is_hang() const { return symptom.ends_with("hang"); }
  bool is_reduced() const { return reduction_seconds > 0; }
  /// Within the campaign's folder: where the program is stored, and where its reduced form is.
  std::filesystem::path folder() const;
  std::filesystem::path reduced_folder() const;

 private:
  std::string folder_name() const;
};

}  // namespace ptxrun::fuzz
