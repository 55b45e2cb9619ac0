#include "dropin/driver/checks/host_symbols.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <filesystem>
#include <map>
#include <span>

#include "support/child_process.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

template <class Predicate>
bool any_loaded_binary(Predicate predicate) {
  const auto visit = [](dl_phdr_info* binary, size_t /*size*/, void* own) {
    return (*static_cast<Predicate*>(own))(*binary) ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &predicate) != 0;
}

/// Two lines for each frame, or nothing if there is no addr2line.
std::string ask_addr2line(const BinaryPlace& place) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  std::vector<std::string> words = {"addr2line", "--functions", "--inlines", "--exe=" + place.path,
                                    fmt::format("{:#x}", place.offset)};
  // With no variables, it loads none of the program's preloads, and asks no server for debug information.
  std::array<char*, 1> variables{};
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, words.front().c_str(), &actions, nullptr, argv_of(words).data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string answer;
  std::array<char, 4096> part{};
  for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(ends[0], part.data(), part.size()))) > 0;)
    answer.append(part.data(), static_cast<size_t>(size));
  close(ends[0]);
  if (error == 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return answer;
}

HostFrame frame_from(std::string_view symbol, std::string_view source) {
  source = source.substr(0, source.rfind(" (discriminator"));
  const bool has_line = parse_number<uint32_t>(source.substr(source.rfind(':') + 1)).value_or(0) != 0;
  return {std::string(symbol != "??" ? symbol : ""), std::string(has_line ? source : "")};
}

}  // namespace

BinaryPlace binary_place_of(const void* address) {
  BinaryPlace place{"", std::bit_cast<uintptr_t>(address)};
  const bool is_found = any_loaded_binary([&](const dl_phdr_info& binary) {
    const auto holds_it = [&](const ElfW(Phdr) & segment) {
      return segment.p_type == PT_LOAD && place.offset - binary.dlpi_addr - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::none_of(std::span(binary.dlpi_phdr, binary.dlpi_phnum), holds_it)) return false;
    place = {binary.dlpi_name, place.offset - binary.dlpi_addr};
    return true;
  });
  std::error_code ignored;
  if (is_found && place.path.empty()) place.path = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return place;
}

bool has_loaded_library(std::string_view part_of_path) {
  return any_loaded_binary([&](const dl_phdr_info& binary) { return contains(binary.dlpi_name, part_of_path); });
}

const std::vector<HostFrame>& host_frames_at(const void* address) {
  static std::map<std::pair<std::string, uintptr_t>, std::vector<HostFrame>> known;
  const BinaryPlace place = binary_place_of(address);
  std::vector<HostFrame>& frames = known[{place.path, place.offset}];
  if (!frames.empty()) return frames;
  const std::string answer = place.path.empty() ? "" : ask_addr2line(place);
  const std::vector<std::string_view> lines = split(answer, '\n');
  for (size_t i = 0; i + 1 < lines.size(); i += 2) frames.push_back(frame_from(lines[i], lines[i + 1]));
  if (frames.empty()) frames.emplace_back();
  return frames;
}

}  // namespace ptxrun::dropin
