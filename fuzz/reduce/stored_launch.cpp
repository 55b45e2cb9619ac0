#include "fuzz/reduce/stored_launch.h"

#include <fmt/format.h>

#include "launch/spelling.h"
#include "support/files.h"

namespace ptxrun::reduce {

namespace fs = std::filesystem;

void name_files_for_storing(Launch& launch) {
  for (size_t i = 0; i < launch.files.size(); ++i)
    launch.files[i].name = i == 0 ? "reduced.ptx" : fmt::format("reduced.{}.ptx", i);
}

fs::path store_launch(Launch launch, const fs::path& folder, std::vector<std::string> print) {
  name_files_for_storing(launch);
  const StoreFile store = [&](const std::string& name, std::string_view content) {
    write_file(folder / name, content);
    return name;
  };
  Case stored = spell(launch, store);
  for (const PtxFile& file : launch.files) stored.ptx.push_back(store(file.name, file.text));
  stored.print = std::move(print);
  fs::path path = folder / "reduced.toml";
  write_file(path, to_toml(stored));
  return path;
}

}  // namespace ptxrun::reduce
