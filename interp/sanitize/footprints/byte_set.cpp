#include "interp/sanitize/footprints/byte_set.h"

namespace ptxrun::sanitize {
namespace {

/// The bytes of a line that lie in a range, which must reach into it.
uint64_t part_of_line(uint64_t line, uint64_t begin, uint64_t end) {
  const uint64_t start = line * ByteSet::kLineBytes;
  const auto below = [&](uint64_t offset) {
    return low_bits(static_cast<uint32_t>(std::clamp(offset, start, start + ByteSet::kLineBytes) - start));
  };
  return below(end) & ~below(begin);
}

}  // namespace

ByteSet ByteSet::of_range(uint64_t begin, uint64_t end) {
  ByteSet set;
  if (begin >= end) return set;
  const uint64_t first = begin / kLineBytes;
  const uint64_t last = (end - 1) / kLineBytes;
  set.append({first, first + 1, part_of_line(first, begin, end)});
  if (last > first + 1) set.append({first + 1, last, ~uint64_t{0}});
  if (last > first) set.append({last, last + 1, part_of_line(last, begin, end)});
  return set;
}

void ByteSet::append(const Run& run) {
  if (!runs_.empty() && runs_.back().end_line == run.first_line && runs_.back().bytes == run.bytes) {
    runs_.back().end_line = run.end_line;
  } else if (run.bytes != 0) {
    runs_.push_back(run);
  }
}

std::vector<ByteSet::Run>::const_iterator ByteSet::first_run_from(uint64_t line) const {
  return std::ranges::upper_bound(runs_, line, {}, &Run::end_line);
}

std::optional<uint64_t> ByteSet::first_shared_with(const ByteSet& other) const {
  if (other.runs_.size() < runs_.size()) return other.first_shared_with(*this);
  for (const Run& run : runs_) {
    for (auto each = other.first_run_from(run.first_line); each != other.runs_.end() && each->first_line < run.end_line;
         ++each) {
      const Run shared{std::max(run.first_line, each->first_line), 0, run.bytes & each->bytes};
      if (shared.bytes != 0) return shared.begin();
    }
  }
  return std::nullopt;
}

bool ByteSet::includes(const ByteSet& other) const {
  if (runs_ == other.runs_) return true;
  for (const Run& run : other.runs_) {
    uint64_t line = run.first_line;
    for (auto each = first_run_from(line); line < run.end_line; line = each++->end_line) {
      if (each == runs_.end() || each->first_line > line || (run.bytes & ~each->bytes) != 0) return false;
    }
  }
  return true;
}

ByteSet::Builder::Page& ByteSet::Builder::add_page(uint64_t page) {
  books_.resize(std::max<size_t>(books_.size(), page / kBookPages + 1));
  std::unique_ptr<Book>& book = books_[page / kBookPages];
  if (book == nullptr) book = std::make_unique<Book>();
  pages_.push_back(page);
  return *((*book)[page % kBookPages] = std::make_unique<Page>());
}

void ByteSet::Builder::mark(uint64_t begin, uint64_t end) {
  for (uint64_t line = begin / kLineBytes; line * kLineBytes < end; ++line)
    bytes_of(line) |= part_of_line(line, begin, end);
}

ByteSet ByteSet::Builder::finish() && {
  if (pages_.empty()) return of_range(begin_, end_);
  mark(begin_, end_);
  std::ranges::sort(pages_);
  ByteSet set;
  for (const uint64_t page : pages_) {
    uint64_t line = page * kPageLines;
    for (const uint64_t bytes : *(*books_[page / kBookPages])[page % kBookPages]) {
      set.append({line, line + 1, bytes});
      ++line;
    }
  }
  return set;
}

}  // namespace ptxrun::sanitize
