#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "dropin/builds/commands.h"
#include "dropin/builds/response_files.h"
#include "support/text.h"

namespace ptxrun::builds {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// Writes each library as -lNAME, and each folder as -LFOLDER.
Words with_short_options(const Words& words) {
  Words result;
  for (size_t i = 0; i < words.size(); ++i) {
    const auto [option, value] = split_once(words[i], '=');
    const std::string letter = is_one_of(option, {"-l", "--library"})        ? "-l"
                               : is_one_of(option, {"-L", "--library-path"}) ? "-L"
                                                                             : "";
    if (!letter.empty() && option == words[i] && i + 1 < words.size()) {
      result.push_back(letter + words[++i]);
    } else {
      result.push_back(!letter.empty() && option.starts_with("--") ? letter + std::string(value) : words[i]);
    }
  }
  return result;
}

/// False of -static and -r, whose results cannot need a shared library.
bool is_dynamic_link(const Words& words) {
  return std::ranges::any_of(words, [](std::string_view word) {
    return is_one_of(split_once(word, '=').first,
                     {"-dynamic-linker", "--dynamic-linker", "-shared", "--shared", "-Bshareable"});
  });
}

/// libNAME.so, or libNAME.so.VERSION, which is all that NVIDIA's wheels have. Empty if there is neither.
fs::path shared_library_in(const fs::path& folder, std::string_view name) {
  const std::string plain = fmt::format("lib{}.so", name);
  if (is_file(folder / plain)) return folder / plain;
  std::error_code ignored;
  fs::path latest;
  for (const fs::directory_entry& each : fs::directory_iterator(folder, ignored)) {
    if (each.path().filename().string().starts_with(plain + '.') && is_file(each))
      latest = std::max(latest, each.path());
  }
  return latest;
}

class Link {
 public:
  explicit Link(const Words& words) {
    for (const std::string& word : words) {
      if (word.starts_with("-L")) search_folders_.emplace_back(word.substr(2));
    }
    for (const std::string& word : words) add(word);
  }

  /// Nothing if the link has no use for CUDA.
  std::optional<Words> adapted() const;

 private:
  void add(const std::string& word);
  /// The file that an argument names, if it is one of CUDA's libraries.
  fs::path locate(const std::string& word) const;

  std::vector<fs::path> search_folders_;
  Words words_;
  Words run_time_folders_;
  Words toolkit_folders_;
  bool needs_driver_ = false;
};

void add_once(Words& list, const std::string& word) {
  if (std::ranges::count(list, word) == 0) list.push_back(word);
}

fs::path Link::locate(const std::string& word) const {
  if (!word.starts_with('-'))
    return fs::path(word).filename().string().starts_with("libcu") && is_file(word) ? word : "";
  if (!word.starts_with("-lcu") && !word.starts_with("-l:libcu")) return {};
  const Words names =
      word[2] == ':' ? Words{word.substr(3)} : Words{"lib" + word.substr(2) + ".so", "lib" + word.substr(2) + ".a"};
  for (const fs::path& folder : search_folders_) {
    for (const std::string& name : names) {
      if (is_file(folder / name)) return folder / name;
    }
  }
  return {};
}

void Link::add(const std::string& word) {
  const bool is_value = !words_.empty() && is_one_of(words_.back(), {"-o", "--exclude-libs", "-exclude-libs"});
  words_.push_back(word);
  needs_driver_ |= is_one_of(word, {"-lcuda", "-lnvidia-ml", "-l:libcuda.so.1", "-l:libnvidia-ml.so.1"});
  const fs::path file = is_value ? fs::path() : locate(word);
  if (file.empty()) return;
  const fs::path folder = fs::canonical(fs::absolute(file).parent_path());
  if (folder.filename() != "stubs" && !shared_library_in(folder, "cublasLt").empty())
    add_once(toolkit_folders_, folder);

  for (const std::string_view name : {"cudart", "cublas", "cublasLt", "curand"}) {
    if (file.filename() != fmt::format("lib{}_static.a", name)) continue;
    const fs::path shared = shared_library_in(folder, name);
    if (shared.empty()) {
      fmt::print(stderr,
                 "ptxrun: {} has no lib{}.so beside it, so it is linked statically, and ptxrun cannot run that\n",
                 file.string(), name);
      return;
    }
    // -Bstatic may be in force.
    words_.pop_back();
    words_.insert(words_.end(), {"--push-state", "-Bdynamic", shared.string(), "--pop-state"});
    add_once(run_time_folders_, folder);
  }
}

std::optional<Words> Link::adapted() const {
  if (run_time_folders_.empty() && toolkit_folders_.empty() && !needs_driver_) return std::nullopt;
  Words words = words_;
  const char* const default_path = std::getenv("LD_RUN_PATH");
  const bool has_path = std::ranges::any_of(words, [](std::string_view word) {
    return is_one_of(split_once(word, '=').first, {"-rpath", "--rpath"}) || word.starts_with("-R");
  });
  // The linker ignores that variable once there is an -rpath.
  if (!run_time_folders_.empty() && !has_path && default_path != nullptr && *default_path != '\0')
    words.insert(words.end(), {"-rpath", default_path});
  // The project did not expect to need these at run time, so nothing else says where they are.
  for (const std::string& folder : run_time_folders_) words.insert(words.end(), {"-rpath", folder});
  // NVIDIA's libraries use private symbols of each other, which the linker would miss in ours, on LD_LIBRARY_PATH.
  for (const std::string& folder : toolkit_folders_) words.insert(words.end(), {"-rpath-link", folder});
  // Where there is a GPU, the driver's libraries are in a folder that the linker searches.
  if (needs_driver_) words.push_back("-L" + fs::read_symlink("/proc/self/exe").parent_path().string());
  return words;
}

}  // namespace

Words adapt_linker(Words words) {
  const Words expanded = expand_response_files(words);
  if (!is_dynamic_link(expanded)) return words;
  std::optional<Words> adapted = Link(with_short_options(expanded)).adapted();
  if (!adapted) return words;
  if (expanded == words) return *adapted;
  // They may be too many for a command line. lld looks for -flavor before it reads any file.
  const auto rest = adapted->begin() + (adapted->front() == "-flavor" ? 2 : 0);
  Words result(adapted->begin(), rest);
  result.push_back(make_response_file({rest, adapted->end()}));
  return result;
}

}  // namespace ptxrun::builds
