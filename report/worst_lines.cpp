#include "report/worst_lines.h"

#include <fmt/format.h>

#include <map>

#include "report/counters.h"
#include "support/text.h"

namespace ptxrun::report {
namespace {

/// A line of source, or a row that has none.
struct RankedLine {
  const Listing::Frame* frame = nullptr;
  size_t row = 0;
  observe::Counts total = {};
  std::map<size_t, observe::Counts> by_kernel = {};
};

std::vector<RankedLine> lines_that_ran(std::span<const Listing> kernels) {
  std::vector<RankedLine> lines;
  std::map<std::pair<size_t, uint32_t>, size_t> by_place;
  for (size_t kernel = 0; kernel < kernels.size(); ++kernel) {
    const std::vector<Listing::Row>& rows = kernels[kernel].rows();
    for (size_t row = 0; row < rows.size(); ++row) {
      const observe::Counts counts = rows[row].counts();
      if (counts.warp_instructions == 0) continue;
      const Listing::Frame* const frame = kernels[kernel].own_frame_of(rows[row]);
      const size_t index = frame != nullptr
                               ? by_place.try_emplace({frame->file, frame->line}, lines.size()).first->second
                               : lines.size();
      if (index == lines.size()) lines.push_back({frame, row});
      lines[index].total += counts;
      lines[index].by_kernel[kernel] += counts;
    }
  }
  return lines;
}

Json json_of(const RankedLine& line, const PageCounter& measure, std::span<const Listing> kernels,
             const SourceFiles& files) {
  const auto amount_in = [&](const auto& entry) { return measure.of(entry.second); };
  const size_t kernel = std::ranges::max_element(line.by_kernel, {}, amount_in)->first;
  Json json = {{"kernel", kernel},
               {"kernels", std::ranges::count_if(line.by_kernel, amount_in)},
               {"counts", counters_of(line.total)}};
  if (const Listing::Frame* const frame = line.frame) {
    json.update(
        {{"file", frame->file}, {"line", frame->line}, {"text", source_text(files.path_of(frame->file), frame->line)}});
    return json;
  }
  const Listing::Row& row = kernels[kernel].rows()[line.row];
  json.update({{"row", line.row},
               {"place", fmt::format("{}:{}", row.function->ptx_file, row.ptx_line)},
               {"text", single_spaced(trim(row.text))}});
  return json;
}

}  // namespace

Json worst_lines_of(std::span<const Listing> kernels, const SourceFiles& files) {
  constexpr size_t kMostLines = 20;
  const std::vector<RankedLine> lines = lines_that_ran(kernels);
  Json json;
  for (const PageCounter& measure : kMeasures) {
    std::vector<const RankedLine*> ranked;
    for (const RankedLine& line : lines) {
      if (measure.of(line.total) != 0) ranked.push_back(&line);
    }
    std::ranges::stable_sort(ranked, std::greater(), [&](const RankedLine* line) { return measure.of(line->total); });
    ranked.resize(std::min(ranked.size(), kMostLines));
    Json& worst = json[std::string(measure.name)] = Json::array();
    for (const RankedLine* line : ranked) worst.push_back(json_of(*line, measure, kernels, files));
  }
  return json;
}

}  // namespace ptxrun::report
