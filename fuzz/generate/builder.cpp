// The builder's statements and scopes; operands.cpp has its choice of operands. A value is available only where its
// definition dominates, and when its scope ends, it is stored or summed if nothing has read it.
#include "fuzz/generate/builder.h"

#include <algorithm>
#include <utility>

namespace ptxrun::fuzz {

constexpr uint32_t kDeepest = 3;

Builder::Builder(ProgramState& own_program, const Builder* caller)
    : program(own_program),
      random(program.random),
      mix(program.mix),
      is_kernel_(caller == nullptr),
      is_converged_(is_kernel_ || caller->is_converged()),
      depth_(is_kernel_ ? 0 : caller->depth_ + 1) {}

void Builder::statements(uint32_t count) {
  for (uint32_t i = 0; i < count && (i == 0 || program.statements_left > 0); ++i) statement();
}

void Builder::statement() {
  end_statement();
  --program.statements_left;
  const unsigned lacking = (is_kernel_ ? 0U : +Feature::kKernel) | (is_converged() ? 0U : +Feature::kConverged) |
                           (depth_ < kDeepest && program.statements_left > 0 ? 0U : +Feature::kNesting);
  const Feature* chosen = &mix.features.front();
  uint32_t total = 0;
  for (const Feature& feature : mix.features) {
    if ((feature.needs & lacking) != 0) continue;
    total += feature.weight;
    if (random.below(total) < feature.weight) chosen = &feature;
  }
  chosen->write(*this);
  end_statement();
}

void Builder::end_statement() {
  values_.insert(values_.end(), results_.begin(), results_.end());
  results_.clear();
  written_.clear();
}

void Builder::prepare_to_nest() {
  variable(Type::kB32);
  if (random.percent(60)) variable(random.pick({Type::kB32, Type::kB64, Type::kB16, Type::kPred, Type::kF32}));
  end_statement();
}

void Builder::nested(bool stays_converged, const std::function<void()>& write) {
  end_statement();
  const size_t outer_values = values_.size();
  const bool was_converged = std::exchange(is_converged_, is_converged_ && stays_converged);
  ++depth_;
  write();
  consume_unread(outer_values);
  values_.resize(outer_values);
  --depth_;
  is_converged_ = was_converged;
}

std::string Builder::checksum(Type type) {
  consume_unread(0);
  std::string sum;
  for (const Value& value : values_) {
    if (value.is_sum()) sum = sum.empty() ? value.name : compute("add.u32", Type::kB32, {sum, value.name});
  }
  return convert(sum, Type::kB32, type);
}

void Builder::consume_unread(size_t first) {
  end_statement();
  std::vector<std::string> sums;
  for (const Value& value : std::span(values_).first(is_kernel_ || first > 0 ? first : values_.size())) {
    if (value.is_sum()) sums.push_back(value.name);
  }
  for (size_t i = first, end = values_.size(); i < end; ++i) {
    const Value value = values_[i];
    if ((value.is_read && !value.is_variable) || std::ranges::count(sums, value.name) > 0) continue;
    const std::string bits = canonicalize(value.name, value.type);
    if (is_kernel_ && (sums.empty() || random.percent(25))) {
      const Type type = value.type == Type::kPred ? Type::kB32 : bits_type(value.type);
      const std::string stored = value.type == Type::kPred ? compute("selp.b32", type, {"1", "0", bits}) : bits;
      emit(typed("st.global", type), {address(own_output(), program.add_output(isa::bytes_of(type))), stored});
    } else {
      const std::string sum = random.pick(sums);
      const std::string word = convert(bits, bits_type(value.type), Type::kB32);
      emit(random.pick({"add.u32", "xor.b32", "sub.u32"}), {sum, sum, word});
    }
  }
}

std::string Builder::load_argument(std::string argument) {
  return compute("ld.param.u64", Type::kB64, {address(program.add_parameter(".u64", std::move(argument)))});
}

std::string Builder::thread_index() {
  return once("thread", [&] { return compute("mov.u32", Type::kB32, {"%tid.x"}); });
}

std::string Builder::input_buffer() {
  return once("in", [&] { return compute("ld.param.u64", Type::kB64, {"[in]"}); });
}

std::string Builder::output_buffer() {
  return once("out", [&] { return compute("ld.param.u64", Type::kB64, {"[out]"}); });
}

std::string Builder::own_input() {
  return once("own input", [&] {
    return compute("mad.wide.u32", Type::kB64, {thread_index(), std::string(kInputStride), input_buffer()});
  });
}

std::string Builder::own_output() {
  return once("own output", [&] {
    std::string index = thread_index();
    if (mix.blocks > 1) {
      index = compute("mad.lo.u32", Type::kB32,
                      {compute("mov.u32", Type::kB32, {"%ctaid.x"}), std::to_string(mix.threads), index});
    }
    return compute("mad.wide.u32", Type::kB64, {index, std::string(kOutputStride), output_buffer()});
  });
}

}  // namespace ptxrun::fuzz
