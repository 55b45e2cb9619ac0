#include "fuzz/finding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "interp/isa/type.h"
#include "support/text.h"

namespace ptxrun::fuzz {
namespace {

/// Keeps only the opcode and the last type, since one bug shows under many modifiers.
std::string outline_of(std::string_view instruction) {
  if (instruction.starts_with('@')) instruction = split_once(instruction, ' ').second;
  const std::vector<std::string_view> words = split(split_once(instruction, ' ').first, '.');
  if (words.empty()) return "";
  return isa::type_named(words.back()) ? fmt::format("{}.{}", words.front(), words.back()) : std::string(words.front());
}

}  // namespace

bool Finding::has_crash_location() const { return contains(symptom, " crash in "); }

std::string Finding::signature() const {
  if (has_crash_location()) return symptom;
  std::set<std::string> outlines;
  for (const std::string& instruction : instructions) {
    if (is_reduced()) outlines.insert(outline_of(instruction));
  }
  return fmt::format("{} at {}{}{}", symptom, fmt::join(subjects, " and "), outlines.empty() ? "" : ": ",
                     fmt::join(outlines, " "));
}

std::string Finding::folder_name() const {
  return is_original ? fmt::format("original-{}", program) : fmt::format("{}-{}", seed, program);
}

std::filesystem::path Finding::folder() const { return "findings/" + folder_name(); }

std::filesystem::path Finding::reduced_folder() const {
  std::string subject = subjects.empty() ? "" : subjects.back();
  std::erase_if(subject, [](unsigned char c) { return std::isalnum(c) == 0; });
  return fmt::format("reduced/{}-{}", folder_name(), subject);
}

}  // namespace ptxrun::fuzz
