#include "cli/saves.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/launch/array_files.h"
#include "interp/launch/values.h"
#include "support/errors.h"

namespace ptxrun::cli {

Saves::Saves(std::span<const std::string> requests, const Launch& launch) {
  for (const std::string& request : requests) {
    const auto [name, file] = split_once(request, '=');
    if (file.empty()) throw BadInput(fmt::format("--save takes NAME=FILE, not '{}'", request));
    if (!split_member(file).second.empty())
      throw BadInput(
          fmt::format("--save takes no ':NAME' after its file; the array has the name of its buffer, '{}'", name));
    std::vector<size_t>& buffers = buffers_[file.starts_with("./") ? file.substr(2) : file];
    if (const size_t buffer = buffer_named(launch, name); std::ranges::count(buffers, buffer) == 0)
      buffers.push_back(buffer);
  }
  for (const auto& [path, buffers] : buffers_) check_writable(path, buffers.size());
}

void Saves::write(const Launch& launch, const Outcome& outcome) const {
  for (const auto& [path, buffers] : buffers_) {
    std::vector<ArrayView> arrays;
    for (const size_t number : buffers) {
      const Buffer& buffer = launch.buffers[number];
      const Bytes& data = outcome.buffers[number];
      arrays.push_back(
          {buffer.name, buffer.type, data, buffer.shape.value_or(ArrayShape{{element_count(buffer.type, data)}})});
    }
    write_arrays(path, arrays);
  }
}

}  // namespace ptxrun::cli
