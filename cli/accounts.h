// Reads back what diff, replay and reduce have said of a finding.
#pragma once

#include <filesystem>

#include "debug/finding.h"

namespace ptxrun::cli {

/// A finding in the words of diff, which every source here has or can be put in.
struct Account {
  std::string case_name = {};
  std::string text = {};
  bool is_unoptimized = false;
};

/// From saved output, as text or JSON. Throws BadInput.
Account read_account(const std::filesystem::path& file);
Account account_in_readme(std::string_view text);
/// Where an account's text says that the GPU goes wrong.
debug::Finding finding_in(std::string_view text);

}  // namespace ptxrun::cli
