#include "cli/harness.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/cases.h"
#include "cli/report.h"
#include "support/files.h"

namespace ptxrun::cli {

using isa::Type;

void Harness::add_line(std::string_view line) { body_ += fmt::format("  {}\n", line); }

void Harness::add_function(std::string_view text) { functions_ += fmt::format("{}\n", text); }

std::string Harness::add_parameter() {
  std::string name = fmt::format("ptxrun$parameter{}", launch_.arguments.size());
  parameters_ += fmt::format("{}.param .align 16 .b8 {}[{}]", parameters_.empty() ? "" : ", ", name,
                             launch_.arguments.back().bytes.size());
  return name;
}

void Harness::add_result(std::string name, Type type, const std::vector<std::string>& registers) {
  const uint32_t size = isa::bytes_of(type);
  results_.push_back(launch_.buffers.size());
  launch_.arguments.push_back({Bytes(sizeof(uint64_t)), {{0, launch_.buffers.size()}}});
  launch_.buffers.push_back({std::move(name), type, Bytes(size * registers.size())});
  add_line(fmt::format("{{ .reg .b64 ptxrun$to; ld.param.b64 ptxrun$to, [{}];", add_parameter()));
  for (size_t i = 0; i < registers.size(); ++i) {
    add_line(type == Type::kPred ? fmt::format("@{} st.global.b8 [ptxrun$to+{}], 1;", registers[i], i)
                                 : fmt::format("st.global.b{} [ptxrun$to+{}], {};", 8 * size, i * size, registers[i]));
  }
  add_line("}");
}

void Harness::append_to(PtxFile& file) {
  launch_.kernel = "ptxrun$harness";
  use_line_feeds(file.text);
  file.text.erase(file.text.find_last_not_of('\0') + 1);
  file.text += fmt::format("\n{}.entry {}({}) {{\n{}}}\n", functions_, launch_.kernel, parameters_, body_);
}

std::vector<Shown> Harness::shown_of(const Outcome& outcome) const {
  std::vector<Shown> shown;
  shown.reserve(outcome.buffers.size());
  for (size_t i = 0; i < outcome.buffers.size(); ++i) {
    shown.push_back(
        {launch_.buffers[i].name, launch_.buffers[i].type, outcome.buffers[i], std::ranges::count(results_, i) == 0});
  }
  return shown;
}

ExitStatus Harness::run(const Flags& flags, PtxFile& file) {
  append_to(file);
  const Attended attended(flags);
  const Outcome outcome = Interpreter(attended.options).run(launch_);
  return show_outcome(flags, outcome, shown_of(outcome));
}

ExitStatus Harness::cross_check(const Flags& flags, PtxFile& file, const std::string& name) {
  append_to(file);
  verify(launch_);
  Report report(flags, "call");
  Gpu gpu = gpu_for(flags);
  const Judgement judgement = Judge(gpu, judge_options_for(flags)).judge(launch_);
  const Outcome& outcome = judgement.expected;
  if (!flags.json && outcome.finished()) show_outcome(flags, outcome, shown_of(outcome));
  report.add(name, judgement);
  return report.finish(to_json(outcome, shown_of(outcome)));
}

}  // namespace ptxrun::cli
