#include "fuzz/reduce/stored_launch.h"

#include <fmt/format.h>

#include "interp/launch/spelling.h"

namespace ptxrun::reduce {

namespace fs = std::filesystem;

void name_files_for_storing(Launch& launch) {
  for (size_t i = 0; i < launch.files.size(); ++i)
    launch.files[i].name = i == 0 ? "reduced.ptx" : fmt::format("reduced.{}.ptx", i);
}

fs::path store_launch(Launch launch, const fs::path& folder, std::vector<std::string> print, FolderContents others) {
  name_files_for_storing(launch);
  const StoreFile store = [&](const std::string& name, std::string_view content) {
    others[name] = content;
    return name;
  };
  Case stored = spell(launch, store);
  for (const PtxFile& file : launch.files) stored.ptx.push_back(store(file.name, file.text));
  stored.print = std::move(print);
  const std::string name = store("reduced.toml", to_toml(stored));
  write_folder(folder, others);
  return folder / name;
}

}  // namespace ptxrun::reduce
