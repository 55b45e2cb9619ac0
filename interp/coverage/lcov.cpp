#include "interp/coverage/lcov.h"

#include <fmt/format.h>

namespace ptxrun::coverage {
namespace {

void count_in(Share& share, uint64_t count) {
  ++share.found;
  share.hit += count != 0 ? 1 : 0;
}

bool was_made(const std::vector<uint64_t>& outcomes) { return std::ranges::max(outcomes) != 0; }

void add_to_totals(Totals& totals, const FileCoverage& file) {
  for (const FileCoverage::Function& function : file.functions) count_in(totals.functions, function.calls);
  for (const auto& [number, line] : file.lines) {
    count_in(totals.lines, line.count);
    for (const auto& [place, outcomes] : line.decisions) {
      for (const uint64_t count : outcomes) count_in(totals.branches, count);
    }
  }
}

std::string function_records(std::vector<FileCoverage::Function> functions) {
  std::ranges::sort(functions, {}, [](const auto& each) { return std::tie(each.first_line, each.name); });
  std::string places;
  std::string counts;
  for (const FileCoverage::Function& function : functions) {
    // A name ends at a comma, and must be the only one of its kind in the file.
    std::string name = function.name;
    std::ranges::replace_if(name, [](unsigned char each) { return each == ',' || each < ' '; }, ' ');
    if (std::ranges::count(functions, function.name, &FileCoverage::Function::name) > 1)
      name += fmt::format(":{}", function.first_line);
    places += fmt::format("FN:{},{}\n", function.first_line, name);
    counts += fmt::format("FNDA:{},{}\n", function.calls, name);
  }
  return places + counts;
}

std::string branch_records(uint32_t number, const FileCoverage::Line& line) {
  std::string text;
  size_t block = 0;
  for (const auto& [place, outcomes] : line.decisions) {
    for (size_t i = 0; i < outcomes.size(); ++i)
      text +=
          fmt::format("BRDA:{},{},{},{}\n", number, block, i, was_made(outcomes) ? fmt::to_string(outcomes[i]) : "-");
    ++block;
  }
  return text;
}

}  // namespace

std::string to_lcov(const Coverage& coverage) {
  std::string text;
  for (const auto& [path, file] : coverage.files) {
    Totals totals;
    add_to_totals(totals, file);
    text += fmt::format("TN:\nSF:{}\n{}", path, function_records(file.functions));
    text += fmt::format("FNF:{}\nFNH:{}\n", totals.functions.found, totals.functions.hit);
    for (const auto& [number, line] : file.lines) text += branch_records(number, line);
    text += fmt::format("BRF:{}\nBRH:{}\n", totals.branches.found, totals.branches.hit);
    for (const auto& [number, line] : file.lines) text += fmt::format("DA:{},{}\n", number, line.count);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", totals.lines.found, totals.lines.hit);
  }
  return text;
}

Totals totals_of(const Coverage& coverage) {
  Totals totals;
  for (const auto& [path, file] : coverage.files) add_to_totals(totals, file);
  return totals;
}

}  // namespace ptxrun::coverage
