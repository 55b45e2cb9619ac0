// Writes a row of the table of idioms, often with a small change, since a rule that matches too much is the usual bug.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>

#include "fuzz/generate/features.h"
#include "fuzz/generate/idiom_table.h"
#include "support/text.h"

namespace ptxrun::fuzz {
namespace {

/// Replaces each `<a|b>` with one of its parts, the innermost first.
std::string with_choices_made(Random& random, std::string text) {
  for (size_t end = 0; (end = text.find('>')) != std::string::npos;) {
    const size_t start = text.rfind('<', end);
    const std::string chosen(random.pick(split(std::string_view(text).substr(start + 1, end - start - 1), '|')));
    text.replace(start, end - start + 1, chosen);
  }
  return text;
}

class Idiom {
 public:
  explicit Idiom(Builder& b)
      : b_(b),
        random_(b.random),
        width_(random_.pick({16U, 32U, 32U, 32U, 64U, 64U})),
        is_signed_(random_.percent(50)),
        format_(random_.pick({"f32", "f32", "f32", "f64", "f64", "f16", "f16x2", "bf16", "bf16x2"})) {}

  /// Returns false if the target lacks an instruction, or the row does not suit the width or the format.
  bool read(std::string_view row) {
    const std::string text = with_choices_made(random_, std::string(row));
    for (const std::string_view line : split(text, ';')) {
      const auto [words, operands] = split_once(trim(line), ' ');
      std::optional<Mnemonic> mnemonic = b_.program.mnemonic(spell(words));
      // A comparison of pairs has two results.
      if (!mnemonic || (mnemonic->is(Opcode::kSetp) && mnemonic->has(Modifier::kF16x2, Modifier::kBf16x2)))
        return false;
      if (mnemonic->is(Opcode::kAbs, Opcode::kNeg) && mnemonic->has(Modifier::kS16) && !b_.mix.provokes_known_bugs)
        return false;
      steps_.push_back({std::move(*mnemonic), std::string(operands)});
    }
    return true;
  }

  void write() {
    choose_integers();
    for (const auto& [mnemonic, text] : steps_) {
      const std::vector<std::string_view> names = split(text, ',');
      if (mnemonic.is(Opcode::kMov)) {
        move_halves(names.front(), names.back());
        continue;
      }
      const std::vector<isa::OperandForm>& forms = mnemonic.form().operands;
      Operands operands(names.size());
      for (size_t i = 1; i < names.size(); ++i) operands[i] = source(names[i], mnemonic.type_of(forms[i]));
      const Type type = mnemonic.type_of(forms.front());
      operands.front() = b_.temporary(type);
      b_.emit(mnemonic.text(), operands);
      registers_[std::string(names.front())] = operands.front();
      if (&text == &steps_.back().operands || random_.percent(8)) b_.offer(operands.front(), type);
    }
  }

 private:
  struct Step {
    Mnemonic mnemonic;
    std::string operands;
  };

  /// Packs or unpacks a pair, whose halves are written `x:y`. The result may hold a computed NaN, so it is not offered.
  void move_halves(std::string_view to, std::string_view from) {
    const Type half = isa::type_named(word_for("H")).value();
    Operands sources;
    for (const std::string_view name : split(from, ':'))
      sources.push_back(source(name, contains(from, ":") ? half : Type::kB32));
    Operands results;
    for (const std::string_view name : split(to, ':'))
      results.push_back(registers_[std::string(name)] = b_.temporary(sources.size() == 1 ? half : Type::kB32));
    b_.emit("mov.b32", sources.size() == 1 ? Operands{braced(results), sources.front()}
                                           : Operands{results.front(), braced(sources)});
  }

  std::string spell(std::string_view words) {
    Operands spelt;
    for (const std::string_view word : split(words, '.'))
      spelt.push_back(spelt.empty() && random_.percent(8) ? relative_of(word) : word_for(word));
    return fmt::format("{}", fmt::join(spelt, "."));
  }

  std::string relative_of(std::string_view opcode) {
    for (const std::string_view family : {"add sub", "min max", "and or xor", "neg abs", "div rem"}) {
      const std::vector<std::string_view> members = split(family, ' ');
      if (std::ranges::count(members, opcode) != 0) return std::string(random_.pick(members));
    }
    return std::string(opcode);
  }

  std::string word_for(std::string_view word) {
    if (word == "F") return format_;
    if (word == "H" || word == "Hx2") return (format_.starts_with('b') ? "bf16" : "f16") + std::string(word.substr(1));
    if (word == "R") return random_.pick({"rn", "rn", "rn", "rz", "rm", "rp"});
    if (word == "C" || (word == "D" && random_.percent(50))) return random_.pick({"eq", "ne", "lt", "le", "gt", "ge"});
    if (word == "D") return random_.pick({"equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"});
    if (!is_one_of(word.substr(0, 1), {"B", "S", "U", "T", "X"})) return std::string(word);
    const bool is_signed = word.front() == 'X' && random_.percent(40) ? !is_signed_ : is_signed_;
    const char kind =
        word.front() == 'T' || word.front() == 'X' ? "us"[is_signed] : static_cast<char>(std::tolower(word.front()));
    const std::string_view size = word.substr(1);
    return kind + (size.empty()  ? std::to_string(width_)
                   : size == "W" ? std::to_string(2 * width_)
                                 : std::string(size));
  }

  void choose_integers() {
    const Type type = isa::type_with(is_signed_ ? isa::TypeKind::kSigned : isa::TypeKind::kUnsigned, width_);
    const auto count = [&] {
      return random_.pick({1U, 8U, width_ / 2, width_ - 8, width_ - 1, random_.below(width_), random_.below(width_)});
    };
    const uint32_t n = count();
    const uint32_t j = count();
    const uint64_t k = b_.program.numbers.constant(type);
    const uint64_t l = b_.program.numbers.constant(type);
    const uint64_t divisor = random_.pick<uint64_t>({2, 3, 7, 10, 256, ~uint64_t{1}, k | 1, l | 2});
    integers_ = {{"K", k},
                 {"~K", ~k},
                 {"K+1", k + 1},
                 {"K-1", k - 1},
                 {"L", l},
                 {"N", n},
                 {"J", j},
                 {"W", width_},
                 {"W-1", width_ - 1},
                 {"W-N", width_ - n},
                 {"W+N", width_ + n},
                 {"2^N", uint64_t{1} << n},
                 {"2^J", uint64_t{1} << j},
                 {"MASK", low_bits(j)},
                 {"FIELD", low_bits(j) << n},
                 {"~FIELD", ~(low_bits(j) << n)},
                 {"V", divisor}};
  }

  std::string source(std::string_view name, Type type) {
    if (name.starts_with('!')) return '!' + source(name.substr(1), type);
    if (std::isdigit(name.front()) != 0 && !contains(name, "^")) return std::string(name);
    if (name.starts_with('-')) return std::string(name);
    if (name == "SELECTOR") return literal(Type::kB32, random_.bits() & (random_.percent(70) ? 0x7777 : 0xFFFF));
    if (const auto found = integers_.find(name); found != integers_.end()) {
      const bool is_off_by_one = name != "V" && name != "N" && name != "J" && random_.percent(4);
      return literal(type, (found->second + is_off_by_one) & low_bits(isa::bits_of(type)));
    }
    std::string& value = registers_[std::string(name)];
    if (value.empty()) value = std::islower(name.front()) != 0 ? b_.source_register(type) : float_constant(name, type);
    return value;
  }

  std::string float_constant(std::string_view name, Type type) {
    const numerics::Format format = isa::element_format_of(type).value();
    uint64_t bits = b_.program.numbers.constant(type);
    if (name != "P" && name != "Q") {
      const int64_t exponent = name == "POWER" ? random_.pick({1, 2, 3, 4, -1, -2, -3}) : 0;
      bits = name == "ZERO" ? 0 : format.one() + static_cast<uint64_t>(exponent) * format.least_normal();
      if (random_.percent(35)) bits |= format.sign_bit();
      if (isa::bits_of(type) > format.width()) bits |= bits << format.width();
    }
    if (type == Type::kF32 || type == Type::kF64) return literal(type, bits);
    return b_.compute(typed("mov", bits_type(type)), type, {literal(bits_type(type), bits)});
  }

  Builder& b_;
  Random& random_;
  uint32_t width_;
  bool is_signed_;
  std::string format_;
  std::vector<Step> steps_;
  std::map<std::string_view, uint64_t> integers_;
  std::map<std::string, std::string> registers_;  ///< These include the float constants.
};

}  // namespace

void write_idiom(Builder& b) {
  for (;;) {
    Idiom idiom(b);
    if (idiom.read(b.random.pick(idioms()))) return idiom.write();
  }
}

}  // namespace ptxrun::fuzz
