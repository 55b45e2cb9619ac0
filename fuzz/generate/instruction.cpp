#include "fuzz/generate/instruction.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/text.h"

namespace ptxrun::fuzz {
namespace {

using isa::OperandForm;

FloatUse float_use_of(const Mnemonic& mnemonic) {
  constexpr std::array kNumericFamilies = {Family::kFloat, Family::kCompare, Family::kConvert, Family::kMove};
  const bool sees_nan_bits =
      mnemonic.is(Opcode::kCopysign) || mnemonic.has(Modifier::kXorsign, Modifier::kOob, Modifier::kTf32);
  const bool computes = std::ranges::count(kNumericFamilies, mnemonic.family()) != 0;
  return computes && !sees_nan_bits ? FloatUse::kNumber : FloatUse::kBits;
}

/// Chooses the operands of one instruction, from what the form table says of each.
class OperandWriter {
 public:
  OperandWriter(Builder& b, const Mnemonic& mnemonic, bool is_guarded)
      : b_(b), random_(b.random), mnemonic_(mnemonic), is_guarded_(is_guarded) {}

  std::string source(const OperandForm& form) {
    if (form.name == "policy") return cache_policy(b_);
    if (form.name == "members") return "-1";
    if (form.has(OperandForm::kConstant)) return constant(form);
    if (form.range)
      return b_.masked(std::min(random_.pick({15U, 31U, 63U, 255U}), static_cast<uint32_t>(form.range->most)));
    const Type type = type_of(form);
    const uint32_t count = count_of(form);
    if (count == 1) return braced({b_.source_register(type)});
    const Type own_type = mnemonic_.type_of(form);
    if (count > 1 && isa::is_float(own_type) && type != own_type) {
      Operands elements(count);
      for (std::string& element : elements) element = b_.source_register(type);
      return braced(elements);
    }
    // ptxas rejects a vector that mixes doubles with singles, and gets the doubles of an atomic wrong.
    const bool may_hold_doubles =
        mnemonic_.has(Effect::kAtomic) ? b_.mix.provokes_known_bugs : mnemonic_.is(Opcode::kSt, Opcode::kMov);
    if (count > 1 && type == Type::kF32 && may_hold_doubles && random_.percent(b_.mix.odd_operands)) {
      Operands elements(count);
      for (std::string& element : elements) element = fmt::format("{}.5", random_.below(100));
      return braced(elements);
    }
    if (count > 1) return b_.source_vector(type, count, may_use_vector_register());
    const bool is_odd =
        random_.percent(b_.mix.odd_operands) && !form.has(OperandForm::kRegister) && takes_odd_operands(mnemonic_);
    if (type == Type::kPred && is_odd && random_.percent(30)) return b_.odd_source(type, FloatUse::kBits);
    if (type == Type::kPred) return mnemonic_.is(Opcode::kSelp) || form.name != "c" ? b_.source(type) : b_.condition();
    if (lanes_of(form) > 0) return video_source(form);
    if (is_odd && form.has(OperandForm::kSpecial) && isa::is_integer(own_type) && isa::bits_of(own_type) <= 32)
      return b_.special_register(mnemonic_.is(Opcode::kMov) && isa::bits_of(own_type) == 16);
    if (isa::bits_of(own_type) == 8 && isa::is_fundamental(own_type) && is_odd) return b_.constant(own_type);
    // A constant has the instruction's type, so only a register can be wider.
    if (type != own_type || isa::bits_of(type) == 8) return b_.source_register(type);
    if (is_count(form) && random_.percent(70)) return b_.masked(random_.pick({15U, 31U, 31U, 63U}));
    if (is_count(form) && isa::bits_of(mnemonic_.type()) == 16 && !b_.mix.provokes_known_bugs)
      return b_.source_register(type);
    if (is_odd) return b_.odd_source(type, float_use_of(mnemonic_));
    if (form.name == "a" && !random_.percent(b_.mix.constant_operands))
      return b_.source_register(type, float_use_of(mnemonic_));
    return b_.source(type, float_use_of(mnemonic_));
  }

  std::string destination(const OperandForm& form) {
    const Type type = type_of(form);
    const uint32_t count = count_of(form);
    if (count > 1 && !is_guarded_ && may_use_vector_register()) return b_.result_vector(type, count);
    if (count > 0) {
      Operands elements(count);
      for (std::string& element : elements) element = result(type);
      return braced(elements);
    }
    if (lanes_of(form) > 0) {
      const std::string name = result(type);
      return name + selector(form);
    }
    const bool is_pair = form.has(OperandForm::kPair) || (form.has(OperandForm::kMayPair) && random_.percent(35)) ||
                         (mnemonic_.is(Opcode::kSetp) && mnemonic_.has(Modifier::kF16x2, Modifier::kBf16x2));
    if (!is_pair) return result(type);
    const bool may_sink = form.has(OperandForm::kSink) && (!is_guarded_ || b_.mix.provokes_known_bugs);
    const std::string first = may_sink && random_.percent(15) ? "_" : result(type);
    return first + '|' + result(Type::kPred);
  }

 private:
  static uint32_t lanes_of(const OperandForm& form) {
    return form.has(OperandForm::kPart)     ? 1
           : form.has(OperandForm::kHalves) ? 2
           : form.has(OperandForm::kBytes)  ? 4
                                            : 0;
  }
  static bool is_count(const OperandForm& form) { return is_one_of(form.name, {"count", "width", "start"}); }

  bool may_use_vector_register() const { return !mnemonic_.has(Effect::kAtomic) || b_.mix.provokes_known_bugs; }
  uint32_t count_of(const OperandForm& form) const { return mnemonic_.count_of(form).value_or(0); }
  std::string result(Type type) { return is_guarded_ ? b_.variable(type) : b_.result(type); }

  Type type_of(const OperandForm& form) {
    const Type type = mnemonic_.type_of(form);
    if (!form.has(OperandForm::kWider) || mnemonic_.has(Modifier::kBf16, Modifier::kBf16x2)) return type;
    const uint32_t bits = isa::bits_of(type);
    if (!isa::is_float(type) && bits < 64 && random_.percent(bits == 8 ? 85 : 25))
      return isa::type_with(isa::kind_of(type), std::max(random_.pick({16U, 32U, 32U, 64U}), bits));
    // The bits of a converted NaN must not be seen, so write_wide_conversion() takes care of such results.
    if (isa::is_float(type) && mnemonic_.is(Opcode::kCvt) && form.kind == OperandForm::Kind::kDestination) return type;
    const uint32_t wider = bits << random_.between(1, 2);
    const bool is_known_to_fail = wider == 128 && isa::is_signed(type) && form.kind == OperandForm::Kind::kDestination;
    if (is_known_to_fail && !b_.mix.provokes_known_bugs) return type;
    const bool exists = wider <= 64 || (wider == 128 && count_of(form) == 0 && b_.program.meets("8.3/70"));
    return exists && takes_odd_operands(mnemonic_) && random_.percent(b_.mix.odd_operands / 2)
               ? isa::type_with(isa::TypeKind::kBits, wider)
               : type;
  }

  std::string constant(const OperandForm& form) {
    const auto [least, most, step] = form.range.value_or(OperandForm::Range{0, 255, 1});
    return std::to_string(least + step * random_.below(static_cast<uint64_t>((most - least) / step + 1)));
  }

  std::string video_source(const OperandForm& form) {
    std::string text = random_.percent(b_.mix.constant_operands)
                           ? b_.compute("mov.b32", Type::kB32, {b_.constant(Type::kB32)})
                           : b_.source_register(Type::kB32);
    if (random_.percent(60)) text += selector(form);
    return form.has(OperandForm::kNegatable) && random_.percent(25) ? '-' + text : text;
  }

  std::string selector(const OperandForm& form) {
    const uint32_t lanes = lanes_of(form);
    if (lanes == 1) return random_.pick({".b0", ".b1", ".b2", ".b3", ".h0", ".h1"});
    const bool is_result = form.kind == OperandForm::Kind::kDestination;
    const uint32_t written = random_.between(1, (1U << lanes) - 1);
    std::string text = lanes == 2 ? ".h" : ".b";
    for (uint32_t lane = lanes; lane-- > 0;) {
      if (!is_result || (written >> lane & 1) != 0)
        text += std::to_string(is_result ? lane : random_.below(2ULL * lanes));
    }
    return text == ".b1024" ? "" : text;  // ptxas reads that one as a type.
  }

  Builder& b_;
  Random& random_;
  const Mnemonic& mnemonic_;
  bool is_guarded_;
};

}  // namespace

Operands operands_for(Builder& b, const Mnemonic& mnemonic, const GivenOperands& given, bool is_guarded) {
  const isa::Target& target = b.program.target;
  if (mnemonic.unavailable_on({target.version, {target.architecture.sm}})) b.program.needs_target_suffix = true;
  OperandWriter writer(b, mnemonic, is_guarded);
  const std::vector<OperandForm>& forms = mnemonic.form().operands;
  Operands operands(forms.size());
  for (const bool results : {false, true}) {
    for (size_t i = 0; i < forms.size(); ++i) {
      const OperandForm& form = forms[i];
      if ((form.kind == OperandForm::Kind::kDestination) != results || !mnemonic.takes(form)) continue;
      if (given.contains(form.name)) {
        operands[i] = given.at(form.name);
      } else if (!form.optional) {
        operands[i] = results ? writer.destination(form) : writer.source(form);
      }
    }
  }
  std::erase(operands, "");
  return operands;
}

void write_instruction(Builder& b, const Mnemonic& mnemonic, const GivenOperands& given) {
  b.emit(mnemonic.text(), operands_for(b, mnemonic, given));
}

void write_guardable(Builder& b, const Mnemonic& mnemonic, const GivenOperands& given) {
  const bool is_known_to_fail = mnemonic.is(Opcode::kSet, Opcode::kTestp) ||
                                (mnemonic.is(Opcode::kLop3) && mnemonic.has(Modifier::kAnd, Modifier::kOr));
  const std::string guard = is_known_to_fail && !b.mix.provokes_known_bugs ? "" : b.maybe_guard();
  b.emit(guard + mnemonic.text(), operands_for(b, mnemonic, given, !guard.empty()));
}

// ptxas expands these as text, and then rejects the expansion.
bool takes_odd_operands(const Mnemonic& mnemonic) {
  using enum Modifier;
  if (mnemonic.is(Opcode::kCvt)) return !mnemonic.has(kTf32) && !(mnemonic.has(kFtz) && mnemonic.has(kF64, kU64, kS64));
  if (mnemonic.family() == Family::kCompare) return !mnemonic.has(kBf16, kBf16x2);
  return !mnemonic.is(Opcode::kRedux, Opcode::kBmsk);
}

std::string cache_policy(Builder& b) {
  static const Forms forms({Opcode::kCreatepolicyRange, Opcode::kCreatepolicyFractional});
  const Mnemonic mnemonic = b.program.draw(forms);
  std::string policy = b.temporary(Type::kB64);
  write_instruction(b, mnemonic,
                    {{"d", policy},
                     {"a", address(b.input_buffer())},
                     {"primary", "128"},
                     {"total", "256"},
                     {"fraction", b.random.pick({"", "0.5", "1.0"})}});
  return policy;
}

}  // namespace ptxrun::fuzz
