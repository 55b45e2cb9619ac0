#include "support/source_frame.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <array>
#include <filesystem>
#include <map>
#include <mutex>

#include "support/environment.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/source_names.h"
#include "support/text.h"

namespace ptxrun {
namespace {

std::vector<std::string> read_source_lines(const std::string& file) try {
  constexpr size_t kLargest = size_t{64} << 20;
  // PTX may name anything, such as a pipe or "-".
  std::error_code is_missing;
  if (!std::filesystem::is_regular_file(file, is_missing)) return {};
  std::string text = read_file(std::filesystem::absolute(file), kLargest);
  text = is_utf16(text) ? decoded_text(text) : std::string(without_file_marks(text));
  use_line_feeds(text);
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n'))
    lines.emplace_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
  if (text.ends_with('\n')) lines.pop_back();
  return lines;
} catch (const BadInput&) {
  return {};
}

bool has_path_of_toolkit(const std::string& path) {
  static constexpr std::array kFolders = {"/usr/include/*",
                                          "/usr/lib/gcc/*",
                                          "/usr/local/cuda*/include/*",
                                          "*/targets/*-linux/include/*",
                                          "*/include/c++/*",
                                          "*/include/cccl/*",
                                          "*/lib/clang/*/include/*",
                                          "*-packages/nvidia/*",
                                          "*-packages/triton/*",
                                          "*/python/triton/language/*",
                                          "*-packages/torch/_inductor/runtime/*",
                                          "*-packages/torch/include/*",
                                          "*-packages/numba/*",
                                          "*-packages/numba_cuda/*"};
  if (std::ranges::any_of(kFolders, [&](const char* each) { return fnmatch(each, path.c_str(), 0) == 0; })) return true;
  // A toolkit may be installed anywhere.
  const size_t include = path.rfind("/include/");
  std::error_code is_missing;
  return include != path.npos &&
         std::filesystem::exists(path.substr(0, include) + "/include/cuda_runtime.h", is_missing) &&
         std::filesystem::exists(path.substr(0, include) + "/include/crt/host_defines.h", is_missing);
}

std::string with_line(const std::string& file, uint32_t line) {
  return line != 0 ? fmt::format("{}:{}", file, line) : file;
}

}  // namespace

std::string SourceFrame::place() const { return with_line(file, line); }

std::string SourceFrame::short_place() const { return with_line(short_path(file), line); }

std::string short_path(std::string_view file) {
  std::error_code is_gone;
  const std::string folder = std::filesystem::current_path(is_gone).string() + '/';
  const std::string path = std::filesystem::path(file).lexically_normal();
  return !is_gone && path.starts_with(folder) ? path.substr(folder.size()) : path;
}

bool is_in_toolkit(std::string_view path) {
  static std::mutex mutex;
  // Each instruction of a trace or a line table asks. Kernels may fault during exit.
  static auto& known = *new std::map<std::string, bool, std::less<>>;
  const std::scoped_lock lock(mutex);
  auto entry = known.find(path);
  if (entry == known.end()) entry = known.emplace(path, has_path_of_toolkit(std::string(path))).first;
  return entry->second;
}

const SourceFrame* own_frame_among(std::span<const SourceFrame> frames) {
  const auto own = std::ranges::find_if_not(frames, is_in_toolkit, &SourceFrame::file);
  return own != frames.end() ? &*own : frames.empty() ? nullptr : &frames.back();
}

const std::vector<std::string>& source_lines(const std::string& file) {
  static std::mutex mutex;
  // A file may be edited while a notebook or an editor's session lives on. Kernels may fault during exit.
  static auto& known = *new std::map<std::pair<std::string, std::filesystem::file_time_type>, std::vector<std::string>>;
  std::error_code is_missing;
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace({file, std::filesystem::last_write_time(file, is_missing)});
  if (is_new) entry->second = read_source_lines(file);
  return entry->second;
}

std::string source_text(const std::string& file, uint32_t line) {
  const std::vector<std::string>& lines = source_lines(file);
  if (line == 0 || line > lines.size()) return "";
  std::string text(trim(lines[line - 1]));
  std::ranges::replace_if(text, [](unsigned char each) { return each < ' ' || each == 0x7F; }, ' ');
  return text;
}

std::string describe(const SourceFrame& frame) {
  return fmt::format("{} {} {}{}", frame.function.empty() ? "a function" : display_signature(frame.function),
                     frame.is_approximate ? "near" : "at", frame.short_place(), frame.is_inlined ? " (inlined)" : "");
}

std::string quote_own_line(std::span<const SourceFrame> frames, std::string_view indent) {
  const SourceFrame* const own = own_frame_among(frames);
  const std::string text = own != nullptr ? source_text(own->file, own->line) : "";
  return text.empty() ? "" : fmt::format("{}{} | {}\n", indent, own->line, text);
}

std::string describe_calls(std::span<const SourceFrame> frames, std::string_view indent) {
  constexpr size_t kMostCallers = 8;
  const SourceFrame* const own = own_frame_among(frames);
  std::string text =
      fmt::format("{}{}\n{}", indent, describe(*own), quote_own_line(frames, fmt::format("{}  ", indent)));
  if (own != frames.data()) text += fmt::format("{}inside {}\n", indent, describe(own[-1]));
  size_t shown = 0;
  for (const SourceFrame& caller : frames.subspan(static_cast<size_t>(own - frames.data()) + 1)) {
    if (!is_in_toolkit(caller.file) && shown++ < kMostCallers)
      text += fmt::format("{}called from {}\n", indent, describe(caller));
  }
  return text;
}

bool shows_ptx(std::string_view ptx_file) {
  return !ptx_file.starts_with('<') || environment_value("PTXRUN_SHOW_PTX") == "on";
}

}  // namespace ptxrun
