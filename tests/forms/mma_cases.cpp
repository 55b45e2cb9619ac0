// Kernels for mma, wmma, wgmma, ldmatrix and stmatrix: one or more for every spelling.
#include "interp/ops/mma.h"
#include "tests/forms/kernel_text.h"
#include "tests/forms/matrix_values.h"

namespace ptxrun::testing {
namespace {

using isa::Mnemonic;
using isa::OperandForm;
using isa::Space;
using isa::Type;

/// Seeds other than 0 are for comparing in bulk.
constexpr uint32_t kBulkFactor = 20;

const OperandForm* operand_named(const Mnemonic& mnemonic, std::string_view name) {
  const auto& operands = mnemonic.form().operands;
  const auto found = std::ranges::find(operands, name, &OperandForm::name);
  return found != operands.end() ? &*found : nullptr;
}

uint32_t count_of(const Mnemonic& mnemonic, std::string_view name) {
  return *mnemonic.count_of(*operand_named(mnemonic, name));
}

Type storage_of(Type type) { return isa::bits_of(type) < 8 ? Type::kB8 : type == Type::kTf32 ? Type::kF32 : type; }

/// Each block has a flavour of its own.
class MmaKernel : public KernelText {
 public:
  MmaKernel(const Mnemonic& mnemonic, uint32_t blocks, uint32_t threads, std::string_view name, uint64_t seed)
      : KernelText(blocks, threads),
        random(random_for(name, seed)),
        mnemonic_(mnemonic),
        first_flavour_(blocks < kFlavours ? random.next() : 0) {}

  Bytes values(Type type, bool is_sum, size_t bytes_per_block) {
    Bytes data;
    for (uint32_t block = 0; block < launch.grid.x; ++block)
      append_matrix(data, bytes_per_block, type, mnemonic_.type(), is_sum,
                    static_cast<Flavour>((first_flavour_ + block) % kFlavours), random);
    return data;
  }

  std::string fragment(const std::string& name, Type type, bool is_sum) {
    const uint32_t count = count_of(mnemonic_, name);
    const uint32_t bits = std::max(isa::bits_of(type), 32U);
    return load_vector(name, storage_of(type), count, bits, values(type, is_sum, launch.block.x * count * bits / 8));
  }

  /// ", metadata, selector", if A is sparse.
  std::string sparsity(uint32_t selector, bool ordered) {
    if (operand_named(mnemonic_, "metadata") == nullptr) return "";
    Bytes data;
    append_metadata(data, size_t{4} * launch.grid.x * launch.block.x, mnemonic_.type(1), ordered, random);
    load_vector("e", Type::kB32, 1, 32, std::move(data));
    return fmt::format(", e0, {}", selector);
  }

  Launch store_sums() && {
    store_vector("d", mnemonic_.type(), count_of(mnemonic_, "d"), std::max(isa::bits_of(mnemonic_.type()), 32U));
    return std::move(*this).finish();
  }

  StableRandom random;

 private:
  const Mnemonic& mnemonic_;
  uint64_t first_flavour_;
};

void add_warp_mma_cases(std::vector<RecordedCase>& cases, const Mnemonic& mnemonic) {
  const OperandForm* selector = operand_named(mnemonic, "selector");
  for (uint32_t chosen = 0; chosen <= (selector != nullptr ? selector->range->most : 0); ++chosen) {
    const std::string name = mnemonic.text() + (selector != nullptr ? fmt::format(" selector {}", chosen) : "");
    const auto launch = [mnemonic, chosen, name](uint64_t seed) {
      const std::vector<Type>& types = mnemonic.types();
      const auto factor = [&](size_t index) { return types.size() == 2 ? Type::kF16 : types[index]; };
      MmaKernel kernel(mnemonic, 2 * kFlavours * (seed == 0 ? 1 : kBulkFactor), 32, name, seed);
      const std::string a = kernel.fragment("a", factor(1), false);
      const std::string b = kernel.fragment("b", factor(2), false);
      const std::string c = kernel.fragment("c", types.back(), true);
      const std::string sparsity = kernel.sparsity(chosen, !mnemonic.has(Modifier::kSp));
      kernel.line(".reg .b{} d<{}>;", std::max(isa::bits_of(types[0]), 32U), count_of(mnemonic, "d"));
      kernel.line("{} {}, {}, {}, {}{};", mnemonic.text(), KernelText::vector_named("d", count_of(mnemonic, "d")), a, b,
                  c, sparsity);
      return std::move(kernel).store_sums();
    };
    cases.push_back({name, launch, selector != nullptr ? 4U : 3U});
  }
}

Bytes random_bytes(size_t size, StableRandom& random) {
  Bytes data;
  while (data.size() < size) append_bits(data, random.next(), sizeof(uint64_t));
  return data;
}

/// Loads or stores a fragment. `rest` follows the operands.
RecordedCase access_case(const Mnemonic& mnemonic, const std::string& rest) {
  static constexpr uint32_t kBytes = 16384;
  const bool loads = operand_named(mnemonic, "d") != nullptr;
  const auto launch = [mnemonic, rest, loads](uint64_t seed) {
    StableRandom random = random_for(mnemonic.text(), seed);
    const bool by_rows = mnemonic.family() != Family::kWmma;
    const bool in_shared = by_rows || mnemonic.space() == Space::kShared;
    const uint32_t count = count_of(mnemonic, loads ? "d" : "b");
    const uint32_t bits = std::max(isa::bits_of(mnemonic.type()), 32U);
    KernelText kernel(1, 32);
    if (loads) kernel.line(".reg .b{} r<{}>;", bits, count);
    if (!loads) kernel.load_vector("r", Type::kB16, count, bits, random_bytes(size_t{4} * count * bits, random));
    kernel.add_buffer("memory", Type::kB16, loads ? random_bytes(kBytes, random) : Bytes(kBytes));
    kernel.line(
        ".shared .align 256 .b8 tile[{}]; .reg .b32 sh, row; .reg .b64 place; mov.u32 sh, tile; mov.u64 place, memory;",
        kBytes);
    if (in_shared) {
      kernel.copy_to_shared("sh", "memory", kBytes);
      kernel.line(
          "bar.sync 0; mul.lo.u32 row, t, {}; rem.u32 row, row, 61; mad.lo.u32 row, row, 48, sh; cvt.u64.u32 place, "
          "row;",
          by_rows ? 23 : 0);
      if (mnemonic.space() == Space::kGeneric) kernel.line("cvta.shared.u64 place, place;");
    }
    const std::string vector = KernelText::vector_named("r", count);
    kernel.line("{} {}{}; bar.sync 0;", mnemonic.text(), loads ? vector + ", [place+256]" : "[place+256], " + vector,
                rest);
    if (loads) kernel.store_vector("r", Type::kB16, count, bits);
    if (!loads && in_shared) kernel.copy_from_shared("memory", "sh", kBytes);
    return std::move(kernel).finish();
  };
  return {mnemonic.text() + rest, launch, 1};
}

/// A matrix descriptor, less the start of its region, and the bytes that it can reach.
struct Descriptor {
  uint64_t bits;
  uint32_t bytes;
};

/// An irregular one starts anywhere, and has any strides and base offset.
Descriptor descriptor_for(uint32_t rows, bool irregular, StableRandom& random) {
  const uint64_t mode = random.next() % 4;
  const uint64_t width = std::array{1U, 8U, 4U, 2U}[mode];
  const uint64_t stride =
      irregular ? 1 + random.next() % 70 : 8 * width * (rows <= 64 && random.next() % 2 == 0 ? 3 : 1);
  const uint64_t leading = irregular ? 1 + random.next() % 70 : 16 * width;
  const uint64_t start = irregular ? random.next() % 64 : 0;
  const uint64_t base_offset = irregular && mode != 0 ? random.next() % 8 : 0;
  return {start | leading << 16 | stride << 32 | base_offset << 49 | mode << 62,
          static_cast<uint32_t>(align_up(16 * ((rows / 8 + 3) * stride + std::max(rows / 8 / width, uint64_t{3}) *
                                                                             (width > 1 || irregular ? leading : 2)) +
                                             3072,
                                         2048))};
}

RecordedCase wgmma_case(const Mnemonic& mnemonic, uint32_t variant) {
  const bool a_in_shared = count_of(mnemonic, "a") == 0;
  const std::string name =
      fmt::format("{} A in {}, variant {}", mnemonic.text(), a_in_shared ? "shared" : "registers", variant);
  const auto launch = [mnemonic, variant, name, a_in_shared](uint64_t seed) {
    const ops::MmaShape shape = ops::shape_of(mnemonic);
    const uint32_t blocks = (shape.n == 8 ? kFlavours : 1) * (seed == 0 ? 1 : kBulkFactor);
    MmaKernel kernel(mnemonic, blocks, 128, name, seed);
    kernel.header += ".extern .shared .align 1024 .b8 dynamic[];\n";
    const auto in_shared = [&](const std::string& side, Type type, uint32_t rows) {
      const Descriptor descriptor = descriptor_for(rows, variant > 0, kernel.random);
      kernel.add_buffer(side + "_in", storage_of(type), kernel.values(type, false, descriptor.bytes));
      kernel.line(".reg .b32 {0}_at; .reg .b64 {0}; mov.u32 {0}_at, dynamic+{1};", side, kernel.launch.shared_bytes);
      kernel.copy_to_shared(side + "_at", side + "_in", descriptor.bytes);
      kernel.line("cvt.u64.u32 {0}, {0}_at; shr.u64 {0}, {0}, 4; add.u64 {0}, {0}, {1:#x};", side, descriptor.bits);
      kernel.launch.shared_bytes += descriptor.bytes;
      return side;
    };
    const std::string a =
        a_in_shared ? in_shared("a", mnemonic.type(1), 64) : kernel.fragment("a", mnemonic.type(1), false);
    in_shared("b", mnemonic.type(2), shape.n);
    const std::string d = kernel.fragment("d", mnemonic.type(), true);
    std::string rest =
        kernel.sparsity(isa::bits_of(mnemonic.type(1)) == 8 ? 0 : kernel.random.next() % 2, variant % 2 == 0);
    rest += shape.n == 8 || kernel.random.next() % 4 != 0 ? ", 1" : ", 0";
    for (const OperandForm& operand : mnemonic.form().operands) {
      if (operand.name.starts_with("sign")) rest += kernel.random.next() % 4 == 0 ? ", -1" : ", 1";
      if (operand.name.starts_with("transpose")) rest += kernel.random.next() % 2 == 0 ? ", 0" : ", 1";
    }
    kernel.line("fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;\n{} {}, {}, b{};", mnemonic.text(), d, a,
                rest);
    kernel.line("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    return std::move(kernel).store_sums();
  };
  return {name, launch, mnemonic.has(Modifier::kSp) ? 4U : 3U};
}

}  // namespace

std::vector<RecordedCase> matrix_cases() {
  std::vector<RecordedCase> cases;
  for (const Mnemonic& mnemonic : runnable_spellings(Family::kMatrix))
    mnemonic.is(Opcode::kMma) ? add_warp_mma_cases(cases, mnemonic) : cases.push_back(access_case(mnemonic, ""));
  return cases;
}

std::vector<RecordedCase> wmma_cases() {
  std::vector<RecordedCase> cases;
  for (const Mnemonic& mnemonic : runnable_spellings(Family::kWmma)) {
    if (!mnemonic.has(Modifier::kAligned)) continue;
    if (mnemonic.has(Modifier::kMma)) {
      add_warp_mma_cases(cases, mnemonic);
      continue;
    }
    cases.push_back(access_case(mnemonic, ""));
    cases.push_back(access_case(mnemonic, fmt::format(", {}", 1536 / isa::bits_of(mnemonic.type()))));
  }
  return cases;
}

std::vector<RecordedCase> wgmma_cases() {
  std::vector<RecordedCase> cases;
  for (const Mnemonic& mnemonic : runnable_spellings(Family::kWgmma)) {
    if (!mnemonic.has(Modifier::kMmaAsync)) continue;
    const uint32_t variants = ops::shape_of(mnemonic).n != 16 ? 1 : isa::bits_of(mnemonic.type(1)) == 16 ? 13 : 3;
    for (uint32_t variant = 0; variant < variants; ++variant) cases.push_back(wgmma_case(mnemonic, variant));
  }
  return cases;
}

}  // namespace ptxrun::testing
