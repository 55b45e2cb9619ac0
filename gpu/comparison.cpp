#include "gpu/comparison.h"

#include <fmt/format.h>

#include <algorithm>

#include "interp/launch/values.h"
#include "support/text.h"

namespace ptxrun {
namespace {

constexpr size_t kElementsShown = 8;

bool is_global(const Buffer& buffer, const Launch& launch) {
  const Buffer* const first = launch.globals.data();
  return !std::less()(&buffer, first) && std::less()(&buffer, first + launch.globals.size());
}

BufferDifference compare_buffer(const Buffer& buffer, const Bytes& interpreter, const Bytes& gpu) {
  BufferDifference difference{&buffer, 0, {}};
  for (size_t i = 0; i < element_count(buffer.type, buffer.data); ++i) {
    const BufferDifference::Element element{i, element_of(buffer.type, interpreter, i),
                                            element_of(buffer.type, gpu, i)};
    if (within_ulps(buffer.type, element.interpreter, element.gpu, buffer.tolerance)) continue;
    if (difference.count++ < kElementsShown) difference.first.push_back(element);
  }
  return difference;
}

std::string a_line_only_in(std::string_view text, std::string_view other) {
  std::vector<std::string_view> lines = split(text, '\n');
  std::vector<std::string_view> other_lines = split(other, '\n');
  std::ranges::sort(lines);
  std::ranges::sort(other_lines);
  std::vector<std::string_view> extra;
  std::ranges::set_difference(lines, other_lines, std::back_inserter(extra));
  return extra.empty() ? "" : fmt::format("\"{}\"", extra.back());
}

}  // namespace

std::vector<const Buffer*> compared_in(const Launch& launch) {
  std::vector<const Buffer*> all;
  for (const std::vector<Buffer>* list : {&launch.buffers, &launch.globals}) {
    for (const Buffer& buffer : *list) all.push_back(&buffer);
  }
  return all;
}

const Bytes* result_for(const Buffer& buffer, const Launch& launch, const Outcome& outcome) {
  if (!is_global(buffer, launch)) return &outcome.buffers[static_cast<size_t>(&buffer - launch.buffers.data())];
  const auto found = outcome.globals.find(buffer.name);
  return found != outcome.globals.end() ? &found->second : nullptr;
}

Comparison compare(const Launch& launch, const Outcome& interpreter, const Outcome& gpu) {
  Comparison comparison;
  if (!interpreter.finished() || !gpu.finished()) return comparison;
  for (const Buffer* buffer : compared_in(launch)) {
    const Bytes* const ours = result_for(*buffer, launch, interpreter);
    const Bytes* const theirs = result_for(*buffer, launch, gpu);
    if (ours == nullptr || theirs == nullptr || *ours == *theirs) continue;
    BufferDifference difference = compare_buffer(*buffer, *ours, *theirs);
    difference.is_global = is_global(*buffer, launch);
    if (difference.count > 0) comparison.buffers.push_back(std::move(difference));
  }
  std::pair printed(a_line_only_in(interpreter.printed, gpu.printed), a_line_only_in(gpu.printed, interpreter.printed));
  if (!printed.first.empty() || !printed.second.empty()) comparison.printed = std::move(printed);
  comparison.agrees = comparison.buffers.empty() && !comparison.printed;
  return comparison;
}

std::string details_of(const Comparison& comparison, const Outcome& interpreter, const Outcome& gpu) {
  std::string text;
  if (!interpreter.finished()) text += fmt::format("  interpreter: {}\n", trim(interpreter.message));
  if (!gpu.finished()) text += fmt::format("  GPU: {}\n", gpu.message);
  for (const auto& [buffer, count, first, in_module] : comparison.buffers) {
    text += fmt::format("  {}{}: {} of {} elements differ\n", in_module ? "global " : "", buffer->name, count,
                        element_count(buffer->type, buffer->data));
    for (const BufferDifference::Element& element : first) {
      text += fmt::format("    {}[{}]: interpreter {}, GPU {}\n", buffer->name, element.index,
                          describe_value(buffer->type, element.interpreter), describe_value(buffer->type, element.gpu));
    }
  }
  if (comparison.printed) {
    const auto& [ours, theirs] = *comparison.printed;
    if (!ours.empty()) text += fmt::format("  only the interpreter printed {}\n", ours);
    if (!theirs.empty()) text += fmt::format("  only the GPU printed {}\n", theirs);
  }
  return text;
}

}  // namespace ptxrun
