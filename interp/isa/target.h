// PTX versions, target architectures, and what a feature requires of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxrun::isa {

/// Ten times the major number plus the minor: 78 is PTX 7.8.
using Version = uint32_t;
/// The newest version that any ptxas accepts. The form table has all of it.
constexpr Version kNewestVersion = 95;

/// Nothing for a version that never existed. Any version after kNewestVersion is read as the one just after it.
std::optional<Version> parse_version(std::string_view text);
std::string version_text(Version version);

struct Architecture {
  uint32_t sm = 0;
  char suffix = 0;  ///< 'a' for one architecture's own features, 'f' for its family's.

  bool operator==(const Architecture&) const = default;
  /// Whether code for this target may use a feature of `feature`.
  bool includes(Architecture feature) const;
  std::string name() const;
  /// CUDA 13 renamed sm_101 sm_110.
  Architecture as_now_named() const;
};

/// Reads "sm_90a" or "compute_90a"; nothing for an architecture that does not exist.
std::optional<Architecture> parse_architecture(std::string_view name);
Version first_version_with(Architecture architecture);

/// What a module's `.version` and `.target` say.
struct Target {
  Version version = kNewestVersion;
  Architecture architecture = {90, 'a'};
};

/// Written `7.8/90`: from PTX 7.8 and sm_90 on. Either half may be left out. `8.6/100f,120a` lists alternatives, and
/// `<6.4` or `/<70` sets an end.
class Requirement {
 public:
  Requirement() = default;
  explicit Requirement(std::string_view text);

  /// Why `target` falls short, as in "needs .version 7.8 or later"; nothing if it does not.
  std::optional<std::string> unmet_by(const Target& target) const;

  /// For a target that falls short: whether that is because the feature has been removed.
  bool has_ended_for(const Target& target) const {
    return is_within(target.architecture) && target.version >= from_version_;
  }

  /// Whether some version allows it on this architecture, or did on an earlier one.
  bool is_within(Architecture architecture) const;

 private:
  Version from_version_ = 0;
  Version before_version_ = 0;
  uint32_t before_sm_ = 0;
  std::vector<Architecture> architectures_;
};

}  // namespace ptxrun::isa
