// What the observers are told of a tcgen05.mma: the cells that it uses, and which inputs each result depends on.
#include "interp/ops/tcgen05/multiplication.h"

namespace ptxrun::ops::tcgen05 {

std::vector<TensorTile> Multiplication::enabled_sums(const Quarter& quarter) {
  std::vector<TensorTile> runs;
  for (uint32_t row = 0; row < quarter.sums.lanes; ++row) {
    if (!quarter.is_enabled(row)) continue;
    if (row == 0 || !quarter.is_enabled(row - 1)) runs.push_back(quarter.sums.part(row, 0, 0, quarter.sums.columns));
    ++runs.back().lanes;
  }
  return runs;
}

TensorAccess Multiplication::access() const {
  TensorAccess access{thread_, {}, {}, [this](const TensorAccess::Visit& visit) {
                        for (const Quarter& quarter : quarters_) {
                          for_each_input_of_rows(quarter, visit);
                          for_each_input_of_columns(quarter, visit);
                          if (form_.shifts_a) for_each_shifted(quarter.a.value(), visit);
                        }
                      }};
  for (const Quarter& quarter : quarters_) {
    for (const TensorTile& sums : enabled_sums(quarter)) {
      access.writes.push_back(sums);
      if (accumulates_) access.reads.push_back(sums);
    }
    if (form_.shifts_a) access.writes.push_back(quarter.a.value());
    if (quarter.a) access.reads.push_back(*quarter.a);
    if (quarter.metadata) access.reads.push_back(*quarter.metadata);
    if (quarter.a_scales) access.reads.push_back(quarter.a_scales->tile);
    if (quarter.b_scales) access.reads.push_back(quarter.b_scales->tile);
  }
  return access;
}

void Multiplication::for_each_input_of_rows(const Quarter& quarter, const TensorAccess::Visit& visit) const {
  const TensorTile& sums = quarter.sums;
  const auto feeds = [&](uint32_t row, std::span<const std::byte> from) {
    if (row < sums.lanes && quarter.is_enabled(row)) visit({from, sums.part(row, 1, 0, sums.columns)});
  };
  if (!quarter.a) {
    a_[quarter.block].for_each_element(
        [&](uint32_t row, uint32_t /*k*/, std::span<const std::byte> from) { feeds(row - quarter.first_row, from); });
  }
  const size_t sum_bytes = shape_.mode.d == numerics::kF16 ? 2 : kCellBytes;
  for (uint32_t row = 0; row < sums.lanes; ++row) {
    for (uint32_t i = 0; quarter.a && i < quarter.a->columns; ++i) feeds(row, {quarter.a->bytes(row, i), kCellBytes});
    for (uint32_t i = 0; quarter.metadata && i < stored_k() / elements_in_nibble(); i += 2)
      feeds(row, {metadata_at(*quarter.metadata, row, i), 1});
    for (uint32_t i = 0; quarter.a_scales && i < shape_.scales; ++i) feeds(row, {quarter.a_scales->at(row, i), 1});
    for (uint32_t column = 0; accumulates_ && quarter.is_enabled(row) && column < sums.columns; ++column)
      visit({{sums.bytes(row, column), sum_bytes}, sums.part(row, 1, column, 1)});
  }
}

void Multiplication::for_each_input_of_columns(const Quarter& quarter, const TensorAccess::Visit& visit) const {
  const std::vector<TensorTile> runs = enabled_sums(quarter);
  const auto feeds = [&](uint32_t column, std::span<const std::byte> from) {
    if (column >= quarter.sums.columns) return;
    for (const TensorTile& run : runs) visit({from, run.part(0, run.lanes, column, 1)});
  };
  for (size_t part = 0; part < b_.size(); ++part) {
    b_[part].for_each_element([&](uint32_t line, uint32_t /*k*/, std::span<const std::byte> from) {
      const auto column = static_cast<uint32_t>(part * shape_.n / b_.size()) + line;
      if (!zeros_.mask[column]) feeds(column - quarter.first_column, from);
    });
  }
  for (uint32_t column = 0; quarter.b_scales && column < quarter.sums.columns; ++column) {
    for (uint32_t i = 0; i < shape_.scales; ++i) feeds(column, {quarter.b_scales->at(column, i), 1});
  }
}

}  // namespace ptxrun::ops::tcgen05
