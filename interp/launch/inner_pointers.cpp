#include "interp/launch/inner_pointers.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/launch/addresses.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun {
namespace {

void add_entry(Launch& launch, ArgumentParser& parser, std::string_view text) try {
  const auto [location, given] = split_once(text, '=');
  if (trim(given).empty()) throw BadInput("expected PLACE=VALUE, as in list+8=&list+16");
  const auto [name, signed_offset] = split_offset(location);
  const size_t number = parser.buffer_named(name);
  const auto offset = static_cast<size_t>(signed_offset);
  const Argument value = parser.value_of(given, fmt::format("{}.{}", name, offset));
  if (value.pointers.empty() && value.objects.empty())
    throw BadInput("expected a pointer, a buffer, a texture, a surface or a tensor map");

  Buffer& buffer = launch.buffers[number];
  if (signed_offset < 0 || offset + value.bytes.size() > buffer.data.size()) {
    throw BadInput(fmt::format("its {} bytes do not lie within the {} of buffer '{}'", value.bytes.size(),
                               buffer.data.size(), buffer.name));
  }
  std::ranges::copy(value.bytes, &buffer.data[offset]);
  for (const auto& [at, target, addend] : value.pointers) buffer.pointers.push_back({offset + at, target, addend});
  for (const auto& [at, object] : value.objects) buffer.objects.push_back({offset + at, object});
} catch (const BadInput& error) {
  throw BadInput(fmt::format("pointer '{}': {}", text.substr(0, 200), error.what()));
}

void add_file(Launch& launch, ArgumentParser& parser, const std::filesystem::path& path) {
  const std::string content = read_text_file(path);
  size_t number = 0;
  for (const std::string_view whole : split(content, '\n')) {
    ++number;
    const std::string_view line = trim(whole);
    try {
      if (line.empty() || line.starts_with('#')) continue;
      // A copy of the case would leave that file behind.
      if (contains(line, "@")) throw BadInput("a file of pointers cannot name another file");
      add_entry(launch, parser, line);
    } catch (const BadInput& error) {
      throw BadInput(fmt::format("{}:{}: {}", path.string(), number, error.what()));
    }
  }
}

void check_overlaps(const Buffer& buffer) {
  std::vector<std::pair<size_t, size_t>> ranges;
  ranges.reserve(buffer.pointers.size() + buffer.objects.size());
  for (const Pointer& pointer : buffer.pointers) ranges.emplace_back(pointer.offset, pointer.offset + sizeof(uint64_t));
  for (const auto& [offset, object] : buffer.objects) ranges.emplace_back(offset, offset + size_of(object));
  std::ranges::sort(ranges);
  const auto first = std::ranges::adjacent_find(ranges, [](auto a, auto b) { return b.first < a.second; });
  if (first != ranges.end())
    throw BadInput(
        fmt::format("the pointers at {0}+{1} and {0}+{2} overlap", buffer.name, first->first, first[1].first));
}

}  // namespace

void add_inner_pointers(Launch& launch, ArgumentParser& parser, std::span<const std::string> entries,
                        const std::filesystem::path& folder) {
  for (const std::string& entry : entries) {
    if (trim(entry).starts_with('@')) {
      add_file(launch, parser, folder / trim(trim(entry).substr(1)));
    } else {
      add_entry(launch, parser, entry);
    }
  }
  std::ranges::for_each(launch.buffers, check_overlaps);
  write_portable_pointers(launch);
}

}  // namespace ptxrun
