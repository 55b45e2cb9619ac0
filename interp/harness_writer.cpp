#include "interp/harness_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "support/files.h"

namespace ptxrun {
namespace {

using isa::Type;

bool is_narrow(const ir::Parameter& parameter) {
  return !parameter.is_array && parameter.components == 1 &&
         (parameter.type == Type::kPred || (isa::is_integer(parameter.type) && isa::bits_of(parameter.type) < 32));
}

/// The caller's side of one of the function's parameters. An array moves through registers, one piece at a time.
struct Actual {
  const ir::Parameter& formal;
  std::string name;

  Type piece_type() const {
    return formal.is_array && formal.size % 4 == 0 && formal.alignment >= 4 && isa::bytes_of(formal.type) == 1
               ? Type::kB32
               : formal.type;
  }
  uint32_t piece_size() const { return isa::bytes_of(piece_type()); }
  uint64_t pieces() const { return formal.size / piece_size(); }
  std::string piece(uint64_t i) const {
    if (formal.is_array) return fmt::format("{}${}", name, i);
    return formal.components > 1 ? fmt::format("{}.{}", name, "xyzw"[i]) : name;
  }

  void declare(HarnessWriter& harness) const {
    const std::string_view type = isa::name_of(formal.type);
    if (!formal.is_array)
      return harness.add_line(fmt::format(
          ".reg {}.{} {};", formal.components > 1 ? fmt::format(".v{} ", formal.components) : "", type, name));
    harness.add_line(fmt::format(".param .align {} .{} {}[{}]; .reg .{} {}$<{}>;", formal.alignment, type, name,
                                 formal.size / isa::bytes_of(formal.type), isa::name_of(piece_type()), name, pieces()));
  }

  void load_from(HarnessWriter& harness, std::string_view parameter) const {
    if (formal.type == Type::kPred) {
      return harness.add_line(
          fmt::format("{{ .reg .b16 ptxrun$flag; ld.param.u8 ptxrun$flag, [{}]; setp.ne.b16 {}, ptxrun$flag, 0; }}",
                      parameter, name));
    }
    for (uint64_t i = 0; i < pieces(); ++i) {
      harness.add_line(
          fmt::format("ld.param.b{} {}, [{}+{}];", 8 * piece_size(), piece(i), parameter, i * piece_size()));
      if (formal.is_array)
        harness.add_line(fmt::format("st.param.b{} [{}+{}], {};", 8 * piece_size(), name, i * piece_size(), piece(i)));
    }
  }

  void store_result(HarnessWriter& harness) const {
    std::vector<std::string> registers;
    for (uint64_t i = 0; i < pieces(); ++i) {
      registers.push_back(piece(i));
      if (formal.is_array)
        harness.add_line(fmt::format("ld.param.b{} {}, [{}+{}];", 8 * piece_size(), piece(i), name, i * piece_size()));
    }
    harness.add_result(std::string(formal.name), piece_type(), registers);
  }
};

}  // namespace

void HarnessWriter::add_line(std::string_view line) { body_ += fmt::format("  {}\n", line); }

void HarnessWriter::add_function(std::string_view text) { functions_ += fmt::format("{}\n", text); }

std::string HarnessWriter::add_parameter() {
  std::string name = fmt::format("ptxrun$parameter{}", launch_.arguments.size());
  parameters_ += fmt::format("{}.param .align 16 .b8 {}[{}]", parameters_.empty() ? "" : ", ", name,
                             launch_.arguments.back().bytes.size());
  return name;
}

void HarnessWriter::add_result(std::string name, Type type, const std::vector<std::string>& registers) {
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

void HarnessWriter::append_to(PtxFile& file) {
  launch_.kernel = "ptxrun$harness";
  use_line_feeds(file.text);
  file.text.erase(file.text.find_last_not_of('\0') + 1);
  file.text += fmt::format("\n{}.entry {}({}) {{\n{}}}\n", functions_, launch_.kernel, parameters_, body_);
}

void HarnessWriter::add_call(const ir::Function& function, const std::function<void(size_t)>& add_argument) {
  const auto& [results, inputs] = function.signature;
  std::vector<std::string> input_names;
  for (size_t i = 0; i < inputs.size(); ++i) {
    add_argument(i);
    ir::Parameter formal = inputs[i];
    if (formal.size == 0) formal.size = launch_.arguments.back().bytes.size();
    const Actual actual{formal, input_names.emplace_back(fmt::format("ptxrun$input{}", i))};
    actual.declare(*this);
    actual.load_from(*this, add_parameter());
  }
  std::vector<std::string> result_names;
  for (size_t i = 0; i < results.size(); ++i)
    Actual{results[i], result_names.emplace_back(fmt::format("ptxrun$result{}", i))}.declare(*this);
  add_call_of(function, result_names, input_names);
  for (size_t i = 0; i < results.size(); ++i) Actual{results[i], result_names[i]}.store_result(*this);
}

void HarnessWriter::add_call_of(const ir::Function& function, std::span<const std::string> result_names,
                                std::span<const std::string> input_names) {
  const auto& [results, inputs] = function.signature;
  add_line(
      fmt::format("call ({}), {}, ({});", fmt::join(result_names, ", "), function.name, fmt::join(input_names, ", ")));
  // A function with two results turns off the calling convention, under which a call cannot pass a .pred or a .u16.
  if (results.size() < 2 && (std::ranges::any_of(results, is_narrow) || std::ranges::any_of(inputs, is_narrow)))
    add_function(".func (.reg .b32 ptxrun$a, .reg .b32 ptxrun$b) ptxrun$two_results() { ret; }");
}

}  // namespace ptxrun
