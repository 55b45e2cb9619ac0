#include "interp/sanitize/taint/taint_shadow.h"

#include <cstring>

namespace ptxrun::sanitize {
namespace {

size_t count_nonzero(const uint8_t* bytes, size_t size) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  constexpr uint64_t kLow = 0x7F * kOnes;
  const auto count_in = [](uint64_t word) { return ((((word & kLow) + kLow) | word) >> 7 & kOnes) * kOnes >> 56; };
  const auto* at = reinterpret_cast<const std::byte*>(bytes);
  size_t count = 0;
  for (; size >= sizeof(uint64_t); size -= sizeof(uint64_t), at += sizeof(uint64_t))
    count += count_in(load_as<uint64_t>(at));
  if (size == sizeof(uint32_t)) return count + count_in(load_as<uint32_t>(at));
  for (; size > 0; --size) count += *at++ != std::byte{0} ? 1 : 0;
  return count;
}

}  // namespace

const TaintShadow::Stored* TaintShadow::Page::stored_at(size_t offset) const {
  if (words.empty()) return nullptr;
  const Word word = words[offset / kWord];
  return (word.stored_bytes >> offset % kWord & 1) != 0 ? &stores[word.store - 1U] : nullptr;
}

/// A word has a place of its own, unless the store has a history. Words share those.
size_t TaintShadow::Page::place_for(const Stored& stored, Word word) {
  if (stored.history == nullptr && word.store != 0) {
    stores[word.store - 1U] = stored;
    return word.store;
  }
  if (stored.history != nullptr) {
    const auto same = std::ranges::find_if(stores, [&](const Stored& other) {
      return other.history == stored.history && other.origin.is_only_copied == stored.origin.is_only_copied &&
             other.origin.is_guessed == stored.origin.is_guessed;
    });
    if (same != stores.end()) return static_cast<size_t>(same - stores.begin()) + 1;
    if (stores.size() >= next_sweep) drop_unused_stores();
  }
  stores.push_back(stored);
  return stores.size();
}

void TaintShadow::Page::drop_unused_stores() {
  std::vector<Stored> kept;
  std::vector<uint16_t> places(stores.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) {
    Word& word = words[index];
    if (word.stored_bytes == 0 ||
        count_nonzero(&bits[index * kWord], std::min(kWord, bits.size() - index * kWord)) == 0) {
      word = {};
      continue;
    }
    if (places[word.store] == 0) {
      kept.push_back(std::move(stores[word.store - 1U]));
      places[word.store] = static_cast<uint16_t>(kept.size());
    }
    word.store = places[word.store] & kStoreMask;
  }
  stores = std::move(kept);
  next_sweep = std::max(next_sweep, 2 * stores.size());
}

void TaintShadow::Page::fill(size_t offset, size_t size, uint8_t value, const Stored* stored) {
  tainted_bytes -= size == bits.size() ? tainted_bytes : count_nonzero(&bits[offset], size);
  std::memset(&bits[offset], value, size);
  is_one_run = size == bits.size() && (stored == nullptr || stored->history != nullptr);
  if (value == 0) return;
  tainted_bytes += size;
  if (size == bits.size()) {
    words.clear();
    stores.clear();
  }
  if (stored == nullptr && words.empty()) return;
  words.resize((bits.size() + kWord - 1) / kWord);
  for (const size_t end = offset + size; offset < end;) {
    const size_t count = std::min(end - offset, kWord - offset % kWord);
    const uint32_t bytes = ((1U << count) - 1) << offset % kWord;
    Word& word = words[offset / kWord];
    if (stored != nullptr) word.store = place_for(*stored, word) & kStoreMask;
    word.stored_bytes = (stored != nullptr ? word.stored_bytes | bytes : word.stored_bytes & ~bytes) & 0xF;
    offset += count;
  }
}

bool TaintShadow::is_range_defined(uint64_t offset, uint64_t size) const {
  for (const uint64_t end = offset + size; offset < end;) {
    const uint64_t count = std::min(end - offset, kPageBytes - offset % kPageBytes);
    const Page* const page = pages_[offset / kPageBytes].get();
    if (page != nullptr && page->tainted_bytes != 0) {
      const uint8_t* const bits = &page->bits[offset % kPageBytes];
      if (bits[0] != 0 || count_nonzero(bits, count) != 0) return false;
    }
    offset += count;
  }
  return true;
}

void TaintShadow::for_each_run(uint64_t offset, uint64_t size, const std::function<void(const Run&)>& visit) const {
  if (!has_taints()) return;
  Run run{};
  const auto extend = [&](const Run& next) {
    if (next.offset == run.offset + run.size && next.bits == run.bits && next.stored == run.stored) {
      run.size += next.size;
      return;
    }
    if (run.size != 0) visit(run);
    run = next;
  };
  for (const uint64_t end = offset + size; offset < end;) {
    const uint64_t count = std::min(end - offset, kPageBytes - offset % kPageBytes);
    const Page* const page = pages_[offset / kPageBytes].get();
    if (page != nullptr && page->tainted_bytes != 0) {
      const uint64_t step = page->is_one_run ? count : 1;
      for (uint64_t at = offset; at < offset + count; at += step) {
        const uint8_t bits = page->bits[at % kPageBytes];
        if (bits != 0) extend({at, step, bits, page->stored_at(at % kPageBytes)});
      }
    }
    offset += count;
  }
  if (run.size != 0) visit(run);
}

void TaintShadow::fill(const Run& run) {
  if (run.size == 0 || (run.bits == 0 && !has_taints())) return;
  if (pages_.empty()) pages_.resize((size_ + kPageBytes - 1) / kPageBytes);
  // The pages of other memory are few, and are soon tainted again.
  const bool saves_room = space == isa::Space::kGlobal;
  std::shared_ptr<Page> whole;
  for (uint64_t offset = run.offset, end = offset + run.size; offset < end;) {
    const uint64_t first = offset % kPageBytes;
    const uint64_t length = std::min(kPageBytes, size_ - (offset - first));
    const uint64_t count = std::min(end - offset, kPageBytes - first);
    std::shared_ptr<Page>& page = pages_[offset / kPageBytes];
    offset += count;
    const size_t tainted = page != nullptr ? page->tainted_bytes : 0;
    if (run.bits == 0 && tainted == 0) continue;
    if (saves_room && count == kPageBytes) {
      if (run.bits != 0 && whole == nullptr) {
        whole = std::make_shared<Page>(kPageBytes);
        whole->fill(0, kPageBytes, run.bits, run.stored);
      }
      page = whole;
    } else {
      if (page == nullptr) page = std::make_shared<Page>(length);
      if (page.use_count() > 1) page = std::make_shared<Page>(*page);
      page->fill(first, count, run.bits, run.stored);
      if (saves_room && page->tainted_bytes == 0) page.reset();
    }
    tainted_bytes_ += (page != nullptr ? page->tainted_bytes : 0) - tainted;
  }
}

void TaintShadow::copy(uint64_t offset, const TaintShadow& from, uint64_t from_offset, uint64_t size,
                       const std::function<std::optional<Stored>(const Run&)>& restore) {
  if (from.is_defined(from_offset, size)) return define(offset, size);
  // Each piece is read before it is written, since the two shadows may be one.
  constexpr uint64_t kPieceBytes = 256 * kPageBytes;
  std::vector<std::pair<Run, std::optional<Stored>>> runs;
  for (uint64_t done = 0; done < size;) {
    const uint64_t count = std::min(size - done, kPieceBytes - (offset + done) % kPieceBytes);
    runs.clear();
    from.for_each_run(from_offset + done, count, [&](const Run& run) { runs.emplace_back(run, restore(run)); });
    define(offset + done, count);
    for (const auto& [run, stored] : runs)
      fill({run.offset - from_offset + offset, run.size, run.bits, stored ? &*stored : nullptr});
    done += count;
  }
}

}  // namespace ptxrun::sanitize
