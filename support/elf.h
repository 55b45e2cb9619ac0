// As much of 64-bit ELF as it takes to look inside programs and cubins. A file that is cut short throws BadInput.
#pragma once

#include <string_view>
#include <vector>

namespace ptxrun::elf {

struct Section {
  std::string_view name;
  std::string_view data;
};

bool is_elf(std::string_view file);
std::vector<Section> sections_of(std::string_view file);
/// The symbols that a program expects from shared libraries.
std::vector<std::string_view> imports_of(std::string_view file);

}  // namespace ptxrun::elf
