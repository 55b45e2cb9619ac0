#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <filesystem>
#include <set>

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

bool has_option(const Words& words, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return is_one_of(split_once(word, '=').first, names); });
}

/// False of -static and -r, whose results cannot need a shared library.
bool is_dynamic_link(const Words& words) {
  return has_option(words, {"-dynamic-linker", "--dynamic-linker", "-shared", "--shared", "-Bshareable"}) &&
         !has_option(words, {"-r", "--relocatable"});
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

/// The file that an argument names. A library in none of the folders is left for the linker to report.
fs::path locate(std::string_view word, const Words& words) {
  if (!word.starts_with("-l")) return word;
  const std::string name =
      word.starts_with("-l:") ? std::string(word.substr(3)) : fmt::format("lib{}.a", word.substr(2));
  for (const std::string& each : words) {
    if (each.starts_with("-L") && is_file(fs::path(each.substr(2)) / name)) return fs::path(each.substr(2)) / name;
  }
  return {};
}

/// What to link in place of an argument. Empty unless it names a static library that ptxrun stands in for.
fs::path shared_form_of(std::string_view word, const Words& words) {
  if (!contains(word, "_static")) return {};
  const fs::path file = locate(word, words);
  for (const std::string_view name : {"cudart", "cublas", "cublasLt", "curand"}) {
    if (file.filename() != fmt::format("lib{}_static.a", name) || !is_file(file)) continue;
    fs::path shared = shared_library_in(fs::canonical(fs::absolute(file).parent_path()), name);
    if (shared.empty()) {
      fmt::print(stderr,
                 "ptxrun: {} has no lib{}.so beside it, so it is linked statically, and ptxrun cannot run that\n",
                 file.string(), name);
    }
    return shared;
  }
  return {};
}

Words with_shared_libraries(const Words& words) {
  Words result;
  std::set<std::string> folders;
  for (const std::string& word : words) {
    const bool is_value = !result.empty() && is_one_of(result.back(), {"-o", "--exclude-libs", "-exclude-libs"});
    const fs::path shared = is_value ? fs::path() : shared_form_of(word, words);
    if (shared.empty()) {
      result.push_back(word);
      continue;
    }
    // -Bstatic may be in force.
    result.insert(result.end(), {"--push-state", "-Bdynamic", shared.string(), "--pop-state"});
    folders.insert(shared.parent_path());
  }
  // The linker ignores this variable once there is an -rpath.
  const char* const run_path = std::getenv("LD_RUN_PATH");
  if (!folders.empty() && run_path != nullptr && *run_path != '\0' && !has_option(words, {"-rpath", "--rpath", "-R"}))
    result.insert(result.end(), {"-rpath", run_path});
  // The project did not expect to need these at run time, so nothing else says where they are.
  for (const std::string& folder : folders) result.insert(result.end(), {"-rpath", folder});
  return result;
}

/// The linker looks on LD_LIBRARY_PATH for what shared libraries need. NVIDIA's need private calls of each other, and
/// so do ours, so it must not mix the two.
void hide_our_libraries(const fs::path& ours, const fs::path& stubs) {
  const char* const list = std::getenv("LD_LIBRARY_PATH");
  if (list == nullptr) return;
  std::vector<std::string_view> folders = split(list, ':');
  std::ranges::replace(folders, std::string_view(ours.native()), std::string_view(stubs.native()));
  setenv("LD_LIBRARY_PATH", fmt::to_string(fmt::join(folders, ":")).c_str(), 1);
}

}  // namespace

Words adapt_linker(Words words) {
  const Words expanded = expand_response_files(words);
  if (!is_dynamic_link(expanded)) return words;
  const fs::path ours = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path stubs = ours / "stubs";
  hide_our_libraries(ours, stubs);

  const Words plain = with_short_options(expanded);
  Words adapted = with_shared_libraries(plain);
  // Where there is a GPU, the driver's libraries are in a folder that the linker searches.
  if (has_option(plain, {"-lcuda", "-lnvidia-ml", "-l:libcuda.so.1", "-l:libnvidia-ml.so.1"}))
    adapted.push_back("-L" + stubs.string());
  if (adapted == plain) return words;
  if (expanded == words) return adapted;
  // They may be too many for a command line. lld looks for -flavor before it reads any file.
  const auto rest = adapted.begin() + (adapted.front() == "-flavor" ? 2 : 0);
  Words result(adapted.begin(), rest);
  result.push_back(make_response_file({rest, adapted.end()}));
  return result;
}

}  // namespace ptxrun::builds
