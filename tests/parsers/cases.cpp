// A case, and after a form feed the file `data.npy` that it may name.
#include <unistd.h>

#include <regex>

#include "interp/launch/case.h"
#include "support/files.h"
#include "tests/parsers/target.h"

void ptxrun::testing::try_input(std::string_view input) {
  const auto [toml, data] = split_once(input, '\f');
  // Other files are not ours to read, and large buffers only take time.
  static const std::regex kUnwanted(R"(@(?!data\.npy")|\\|\[\s*(\d{5}|0[xX]))");
  if (std::regex_search(toml.begin(), toml.end(), kUnwanted)) return;
  const auto folder = std::filesystem::temp_directory_path() / ("ptxrun-cases-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  write_file(folder / "case.toml", toml);
  write_file(folder / "data.npy", data);
  prepare(read_case(folder / "case.toml"), {});
}
