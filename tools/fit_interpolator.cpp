// fit_interpolator FILE [DRIVER]: sweeps a GPU's approximate functions, and writes
// interp/numerics/interpolator_tables.h.
#include <fmt/format.h>

#include <cmath>
#include <iostream>
#include <numbers>

#include "gpu/driver.h"
#include "support/errors.h"
#include "support/files.h"
#include "tools/table_fit.h"

namespace ptxrun::tools {
namespace {

using namespace numerics;

constexpr uint32_t kSegmentSize = 1 << kOffsetBits;
constexpr uint32_t kBlockSize = 256;

/// The instruction and the inputs whose results reveal one table.
struct Sweep {
  std::string_view table;
  std::string_view instruction;
  uint32_t segments = 0;
  float (*input_for)(uint32_t argument) = nullptr;
  uint32_t argument_step = 1;
  double output_scale = 1;
  double output_resolution = 0;  ///< Set if the outputs can be coarser than an f32's ulp.
};

float above_one(uint32_t steps) { return std::bit_cast<float>(std::bit_cast<uint32_t>(1.0F) + steps); }

/// The angle in the middle of the argument's step, so that rounding in the conversion to turns stays in the step.
float angle_for(uint32_t argument) {
  constexpr float kTurnsPerRadian = std::numbers::inv_pi_v<float> / 2;
  return static_cast<float>((argument + 0.5) * 0x1p-25 / kTurnsPerRadian);
}

float tanh_input_for(uint32_t argument) {
  int exponent = kTanhLeastExponent;
  for (const uint32_t segment_bits : kTanhSegmentBits) {
    const uint32_t size = kSegmentSize << segment_bits;
    if (argument < size) return std::ldexp(1 + static_cast<float>(argument) / static_cast<float>(size), exponent);
    argument -= size;
    ++exponent;
  }
  throw std::logic_error("an argument is beyond tanh's table");
}

constexpr std::array<Sweep, 7> kSweeps = {{
    {.table = "kReciprocalTable",
     .instruction = "rcp.approx.ftz.f32",
     .segments = 128,
     .input_for = [](uint32_t argument) { return above_one(argument / 2); },
     .argument_step = 2},
    {.table = "kSquareRootTable", .instruction = "sqrt.approx.ftz.f32", .segments = 128, .input_for = above_one},
    {.table = "kReciprocalRootTable", .instruction = "rsqrt.approx.ftz.f32", .segments = 128, .input_for = above_one},
    {.table = "kLog2Table",
     .instruction = "lg2.approx.ftz.f32",
     .segments = 64,
     .input_for = above_one,
     .output_resolution = 0x1p-36},
    {.table = "kExp2Table",
     .instruction = "ex2.approx.ftz.f32",
     .segments = 64,
     .input_for = above_one,
     .output_scale = 0.5},
    {.table = "kSineTable", .instruction = "sin.approx.ftz.f32", .segments = 64, .input_for = angle_for},
    {.table = "kTanhTable", .instruction = "tanh.approx.f32", .segments = 51, .input_for = tanh_input_for},
}};

/// The f32 output for each of the table's arguments.
Bytes run_sweep(Device& gpu, const Sweep& sweep) {
  const uint32_t count = sweep.segments * kSegmentSize / sweep.argument_step;
  Launch launch;
  launch.kernel = "sweep";
  launch.grid = {count / kBlockSize, 1, 1};
  launch.block = {kBlockSize, 1, 1};
  launch.files.push_back({"sweep.ptx", fmt::format(R"(.version 7.0 .target sm_75 .address_size 64
    .entry sweep(.param .u64 values) {{
      .reg .b32 block, thread, x; .reg .b64 at;
      mov.u32 block, %ctaid.x; mov.u32 thread, %tid.x; mad.lo.u32 thread, block, {}, thread;
      ld.param.u64 at, [values]; mad.wide.u32 at, thread, 4, at;
      ld.global.f32 x, [at]; {} x, x; st.global.f32 [at], x;
    }})",
                                                   kBlockSize, sweep.instruction)});
  Bytes inputs(count * sizeof(float));
  for (uint32_t i = 0; i < count; ++i) store_as(&inputs[i * sizeof(float)], sweep.input_for(i * sweep.argument_step));
  launch.buffers.push_back({"values", isa::Type::kF32, std::move(inputs)});
  launch.arguments.push_back({Bytes(sizeof(uint64_t)), {{0, 0}}});
  Outcome outcome = gpu.run(launch);
  if (!outcome.finished()) throw std::runtime_error(outcome.message);
  return std::move(outcome.buffers.front());
}

Interval sums_that_give(uint32_t output, const Sweep& sweep) {
  const double first = std::bit_cast<float>(output) * sweep.output_scale;
  const double end = std::max(std::bit_cast<float>(output + 1) * sweep.output_scale, first + sweep.output_resolution);
  if (!(first >= 0 && first <= 2)) throw std::runtime_error(fmt::format("the output {} is out of range", first));
  return {static_cast<int64_t>(first / kSumUnit), static_cast<int64_t>(std::ceil(end / kSumUnit))};
}

FittedTable fit_table(Device& gpu, const Sweep& sweep) {
  const Bytes outputs = run_sweep(gpu, sweep);
  TableFit fit;
  std::vector<Observation> observations;
  for (uint32_t segment = 0; segment < sweep.segments; ++segment) {
    observations.clear();
    // At the very first argument, some functions bypass the table to give an exact result.
    for (uint32_t offset = segment == 0 ? sweep.argument_step : 0; offset < kSegmentSize;
         offset += sweep.argument_step) {
      const uint32_t index = (segment * kSegmentSize + offset) / sweep.argument_step;
      observations.push_back({offset, sums_that_give(load_as<uint32_t>(&outputs[index * sizeof(float)]), sweep)});
    }
    fit.add_segment(observations);
  }
  return fit.finish();
}

std::string definition_of(std::string_view name, const FittedTable& table) {
  std::string text =
      fmt::format("inline constexpr InterpolatorTable<{}> {} = {{{}, {{{{", table.segments.size(), name, table.bias);
  for (size_t i = 0; i < table.segments.size(); ++i) {
    const auto& [constant, linear, quadratic] = table.segments[i];
    text += fmt::format("{} {{{:9}, {:7}, {:7}}},", i % 3 == 0 ? "\n   " : "", constant, linear, quadratic);
  }
  return text + "\n}}};\n";
}

std::string tables_header(Device& gpu) {
  std::string text = R"(// Written by tools/fit_interpolator from a GPU's answers. Do not edit.
// Each table is a bias, then the constant, linear and quadratic coefficient of each segment.
#pragma once

#include "interp/numerics/interpolator.h"

namespace ptxrun::numerics {

// clang-format off
)";
  for (const Sweep& sweep : kSweeps) {
    try {
      text += definition_of(sweep.table, fit_table(gpu, sweep));
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("{}: {}", sweep.instruction, error.what()));
    }
  }
  return text + "// clang-format on\n\n}  // namespace ptxrun::numerics\n";
}

}  // namespace
}  // namespace ptxrun::tools

int main(int argc, char** argv) {
  using namespace ptxrun;
  if (argc < 2 || argc > 3 || argv[1][0] == '-') {
    std::cerr << "usage: fit_interpolator FILE [DRIVER]\n";
    return 2;
  }
  try {
    Driver gpu(argc == 3 ? DriverOptions{.library = argv[2]} : DriverOptions{});
    write_file(argv[1], tools::tables_header(gpu));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "fit_interpolator: " << error.what() << '\n';
    return dynamic_cast<const CannotRunHere*>(&error) != nullptr ? 3 : 1;
  }
}
