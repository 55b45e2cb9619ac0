#pragma once

#include <cstdint>
#include <vector>

namespace ptxrun::numerics {

/// The bits of each element, by rows.
struct Matrix {
  Matrix() = default;
  Matrix(uint32_t row_count, uint32_t column_count)
      : rows(row_count), columns(column_count), elements(size_t{rows} * columns) {}

  uint64_t& operator()(uint32_t row, uint32_t column) { return elements[size_t{row} * columns + column]; }
  uint64_t operator()(uint32_t row, uint32_t column) const { return elements[size_t{row} * columns + column]; }

  uint32_t rows = 0;
  uint32_t columns = 0;
  std::vector<uint64_t> elements;
};

/// For elements that lie by rows.
template <class T>
std::vector<T> transposed(const std::vector<T>& elements, size_t rows, size_t columns) {
  std::vector<T> turned(elements.size());
  for (size_t column = 0; column < columns; ++column) {
    for (size_t row = 0; row < rows; ++row) turned[column * rows + row] = elements[row * columns + column];
  }
  return turned;
}

/// The A and B of an mma. Both have K along their rows, so `b` is the transpose of the manual's B.
struct Factors {
  Matrix a;
  Matrix b;
  /// For a sparse A, the column of `b` that each of its elements meets; otherwise empty.
  Matrix partners = {};
  /// For block scaling, the scale factors of each row of `a` and `b`, which divide K evenly; otherwise empty.
  Matrix a_scales = {};
  Matrix b_scales = {};

  uint32_t partner(uint32_t row, uint32_t k) const {
    return partners.elements.empty() ? k : static_cast<uint32_t>(partners(row, k));
  }
};

}  // namespace ptxrun::numerics
