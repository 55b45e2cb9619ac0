#include "interp/observe/profile.h"

#include <set>

#include "interp/ir/source_frames.h"
#include "interp/observe/tally.h"
#include "support/text.h"

namespace ptxrun::observe {
namespace {

/// From the line of its name to that of its closing brace.
std::string_view ptx_of(const ir::Function& function) {
  const Source& source = *function.module->source;
  const std::string_view text = source.text();
  const auto offset_of = [&](const char* at) { return static_cast<size_t>(at - text.data()); };
  const std::string_view last = function.body.empty() ? function.name : function.body.back().text;
  const size_t brace = std::min(text.find('}', offset_of(last.data()) + last.size()), text.size() - 1);
  const std::string_view last_line = source.line_of(text.substr(brace, 1));
  // The name may be that of a prototype, far above.
  const size_t name =
      function.body.empty() ? text.npos : text.substr(0, offset_of(function.body[0].text.data())).rfind('\n');
  size_t begin = offset_of(function.name.data());
  for (const std::string_view keyword : {".entry", ".func"}) {
    const size_t between =
        name == text.npos || name < begin ? text.npos : text.substr(begin, name - begin).rfind(keyword);
    if (between != text.npos) begin += between;
  }
  begin = offset_of(source.line_of(text.substr(begin, 1)).data());
  return text.substr(begin, offset_of(last_line.data()) + last_line.size() - begin);
}

FunctionProfile blank_profile_of(const Part& part) {
  const ir::Function& function = *part.function;
  const Source& source = *function.module->source;
  const std::string_view ptx = ptx_of(function);
  FunctionProfile profile{
      std::string(function.name), source.name(), source.position_of(ptx).line, std::string(ptx), {}};
  const bool has_lines =
      std::ranges::any_of(function.body, [](const ir::Instruction& each) { return each.source_line.line != 0; });
  const std::vector<SourceFrame> callers = part.caller != nullptr
                                               ? ir::nearest_source_frames(*part.caller, part.caller->body[part.call])
                                               : std::vector<SourceFrame>();
  for (const ir::Instruction& instruction : function.body) {
    InstructionProfile& each = profile.instructions.emplace_back();
    each.ptx_line = source.position_of(instruction.text).line;
    each.text = single_spaced(instruction.text);
    if (has_lines) each.frames = ir::nearest_source_frames(function, instruction);
    each.frames.insert(each.frames.end(), callers.begin(), callers.end());
  }
  return profile;
}

void add_requests(std::vector<Request>& requests, const WorstRequests& worst) {
  for (const FlatRequest& flat : worst) {
    if (flat.cost == 0) continue;
    requests.push_back({flat.space, flat.kind, flat.block, flat.warp,
                        std::vector(flat.accesses.begin(), flat.accesses.begin() + flat.access_count), flat.cost,
                        flat.ideal_cost, flat.lanes_per_group});
  }
}

}  // namespace

KernelProfile profile_of(const Tally& tally) {
  const std::vector<Part>& parts = tally.parts();
  std::vector<size_t> starts = {0};
  std::vector<bool> has_run;
  std::set<const ir::Function*> run_in_some_part;
  for (const Part& part : parts) {
    has_run.push_back(!part.function->body.empty() && tally.counts_of(starts.back()).warp_instructions != 0);
    if (has_run.back()) run_in_some_part.insert(part.function);
    starts.push_back(starts.back() + part.function->body.size());
  }

  KernelProfile kernel{std::string(parts.front().function->name), tally.launches(), tally.shapes(), {}, {}};
  for (size_t i = 0; i < parts.size(); ++i) {
    const bool is_stand_in = parts[i].caller == nullptr && !run_in_some_part.contains(parts[i].function);
    if (!parts[i].function->is_defined || (!has_run[i] && !is_stand_in)) continue;
    size_t number = starts[i];
    for (InstructionProfile& each : kernel.functions.emplace_back(blank_profile_of(parts[i])).instructions) {
      each.counts = tally.counts_of(number);
      kernel.totals += each.counts;
      if (const WorstRequests* worst = tally.requests_of(number++)) add_requests(each.worst_requests, *worst);
    }
  }
  return kernel;
}

KernelProfile blank_profile_of(const ir::Program& program, const ir::Function& entry) {
  KernelProfile kernel{std::string(entry.name), 0, {}, {}, {}};
  for (const ir::Function* function : functions_called_from(entry, program))
    kernel.functions.push_back(blank_profile_of(Part{function}));
  return kernel;
}

}  // namespace ptxrun::observe
