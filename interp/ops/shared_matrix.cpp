#include "interp/ops/shared_matrix.h"

#include "interp/machine/addressing.h"

namespace ptxrun::ops {
namespace {

using numerics::Matrix;

constexpr uint32_t kChunkBytes = 16;
constexpr uint32_t kWidestLineBytes = 128;

}  // namespace

MatrixDescriptor MatrixDescriptor::of_wgmma(uint64_t bits) {
  const auto field = [&](uint32_t bit) { return static_cast<uint32_t>(bits >> bit & 0x3FFF) * kChunkBytes; };
  return {field(0), field(16), field(32), static_cast<uint32_t>(bits >> 49 & 7),
          std::array{1U, 8U, 4U, 2U}[bits >> 62]};
}

MatrixDescriptor MatrixDescriptor::of_tcgen05(uint64_t bits, uint32_t thread) {
  MatrixDescriptor descriptor = of_wgmma(bits);
  descriptor.is_leading_absolute = (bits >> 52 & 1) != 0;
  const uint64_t swizzle = bits >> 61;
  if (swizzle == 1) {
    descriptor.width = kWidestLineBytes / kChunkBytes;
    descriptor.swizzles_pairs = true;
  } else if (swizzle % 2 != 0) {
    throw illegal_instruction(thread, "the matrix descriptor {:#018x} has swizzling mode {}, which does not exist",
                              bits, swizzle);
  }
  return descriptor;
}

uint32_t MatrixDescriptor::address_of(uint32_t line, uint32_t chunk, bool transposed) const {
  // The width and the lines are powers of two, and this is too hot for divisions.
  const uint32_t log_lines = swizzles_pairs && transposed ? 2 : 3;
  const uint32_t down = (line & ((1U << log_lines) - 1)) * width * kChunkBytes +
                        (line >> log_lines) * (transposed && width == 1 ? leading : stride);
  uint32_t across =
      start + (width > 1 ? (chunk & (width - 1)) * kChunkBytes + (chunk >> std::countr_zero(width)) * leading
                         : chunk * (transposed ? stride : leading));
  if (is_leading_absolute && across / kWidestLineBytes != start / kWidestLineBytes)
    across = leading + across % kWidestLineBytes;
  const uint32_t address = (across + down) & 0x3FFFF;
  const uint32_t turn = address / kWidestLineBytes - base_offset;
  return address ^ (swizzles_pairs ? turn % 4 * 2 : turn & (width - 1)) * kChunkBytes;
}

/// Calls `visit(row, k)` with each chunk's first element. Rows count from the descriptor's start.
template <class Visit>
void SharedMatrix::for_each_chunk(const Visit& visit) const {
  const uint32_t rows = extent_.transposed ? extent_.per_chunk() : 1;
  const uint32_t columns = extent_.transposed ? 1 : extent_.per_chunk();
  for (uint32_t row = extent_.first_row / rows * rows; row < extent_.first_row + extent_.rows; row += rows) {
    for (uint32_t k = 0; k < extent_.columns; k += columns) visit(row, k);
  }
}

/// Calls `visit(index, row, column)` for those of a chunk's elements that lie in the extent, whose rows count from 0.
template <class Visit>
void SharedMatrix::for_each_in_chunk(uint32_t row, uint32_t k, uint32_t count, const Visit& visit) const {
  row -= extent_.first_row;
  if (!extent_.transposed) {
    for (uint32_t i = 0; i < count; ++i) visit(i, row, k + i);
    return;
  }
  for (uint32_t i = 0; i < count; ++i) {
    if (row + i < extent_.rows) visit(i, row + i, k);
  }
}

SharedMatrix::SharedMatrix(const Step& step, uint32_t thread, const machine::Block& owner,
                           const MatrixDescriptor& descriptor, const MatrixExtent& extent)
    : extent_(extent) {
  machine::Accessor accessor(step, &owner == &step.block ? Space::kShared : Space::kCluster, Direction::kRead,
                             kChunkBytes);
  const uint32_t count = extent.per_chunk();
  const int log_count = std::countr_zero(count);
  chunks_.reserve(extent.rows * extent.columns / count);
  for_each_chunk([&](uint32_t row, uint32_t k) {
    const uint32_t address = extent.transposed ? descriptor.address_of(k, row >> log_count, true)
                                               : descriptor.address_of(row, k >> log_count, false);
    std::byte* const chunk = accessor.at(thread, owner.shared_base() + address);
    chunks_.push_back(chunk);
    if (step.block.config.observers) announce(step, thread, Direction::kRead, {chunk, count * extent.bits / 8});
  });
}

template <uint32_t Bits, uint32_t Count>
Matrix SharedMatrix::read_elements() const {
  Matrix matrix(extent_.rows, extent_.columns);
  uint64_t* const elements = matrix.elements.data();
  const size_t columns = extent_.columns;
  auto next = chunks_.begin();
  for_each_chunk([&](uint32_t first_row, uint32_t k) {
    const auto chunk = load_as<Uint128>(*next++);
    for_each_in_chunk(first_row, k, Count, [&](size_t i, size_t row, size_t column) {
      if constexpr (Bits >= 8) {
        using Element = std::conditional_t<Bits == 8, uint8_t, std::conditional_t<Bits == 16, uint16_t, uint32_t>>;
        elements[row * columns + column] = std::bit_cast<std::array<Element, Count>>(chunk)[i];
      } else {
        elements[row * columns + column] = static_cast<uint64_t>(chunk >> (i * Bits)) & low_bits(Bits);
      }
    });
  });
  return matrix;
}

Matrix SharedMatrix::read() const {
  switch (extent_.bits) {
    case 32: return read_elements<32, 4>();
    case 16: return read_elements<16, 8>();
    case 8: return read_elements<8, 16>();
    case 6: return read_elements<6, 16>();
    default: return extent_.is_padded ? read_elements<4, 16>() : read_elements<4, 32>();
  }
}

void SharedMatrix::read_words(uint32_t first_row, uint32_t* words) const {
  constexpr size_t kChunks = 16;
  const std::byte* const* const chunks = &chunks_[size_t{2} * first_row];
  if (!extent_.transposed) {
    for (size_t i = 0; i < kChunks; ++i) std::memcpy(words + 4 * i, chunks[i], kChunkBytes);
    return;
  }
  for (size_t word = 0; word < numerics::kTileWords; ++word) {
    const auto low = load_as<std::array<uint16_t, 8>>(chunks[2 * word]);
    const auto high = load_as<std::array<uint16_t, 8>>(chunks[2 * word + 1]);
    for (size_t row = 0; row < low.size(); ++row)
      words[row * numerics::kTileWords + word] = low[row] | uint32_t{high[row]} << 16;
  }
}

void SharedMatrix::for_each_element(
    const std::function<void(uint32_t, uint32_t, std::span<const std::byte>)>& visit) const {
  auto next = chunks_.begin();
  for_each_chunk([&](uint32_t first_row, uint32_t k) {
    const std::byte* const chunk = *next++;
    for_each_in_chunk(first_row, k, extent_.per_chunk(), [&](uint32_t i, uint32_t row, uint32_t column) {
      visit(row, column, {chunk + i * extent_.bits / 8, chunk + ((i + 1) * extent_.bits + 7) / 8});
    });
  });
}

}  // namespace ptxrun::ops
