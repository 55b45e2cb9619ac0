#include "dropin/curand/sequence.h"

#include <algorithm>
#include <map>

#include "dropin/curand/status.h"

namespace ptxrun::curand {
namespace {

struct Sequences {
  std::mutex mutex;
  std::map<uint64_t, std::shared_ptr<Sequence>> by_number;
  uint64_t last = 0;
};

/// It is never destroyed, since streams and static destructors may use it while the process exits.
Sequences& sequences() {
  static auto* const all = new Sequences;
  return *all;
}

/// MTGP32 on a GPU makes its numbers in batches, of 256 from each block. It uses up a batch before it heeds a change,
/// which the host generator does not.
size_t batch_size(curandRngType_t type, bool is_legacy) {
  constexpr size_t kThreads = 256;
  if (type != CURAND_RNG_PSEUDO_MTGP32) return 1;
  return kThreads * (is_legacy ? 64 : 192);
}

}  // namespace

uint64_t Sequence::create(curandRngType_t type) {
  auto sequence = std::make_shared<Sequence>(type);
  const std::scoped_lock lock(sequences().mutex);
  sequences().by_number[++sequences().last] = std::move(sequence);
  return sequences().last;
}

std::shared_ptr<Sequence> Sequence::find(uint64_t number) {
  const std::scoped_lock lock(sequences().mutex);
  const auto found = sequences().by_number.find(number);
  return found != sequences().by_number.end() ? found->second : nullptr;
}

void Sequence::destroy(uint64_t number) {
  const std::scoped_lock lock(sequences().mutex);
  sequences().by_number.erase(number);
}

void Sequence::add(Change change) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(change));
}

void Sequence::make_changes(uint64_t count) {
  while (changes_made_ < count) {
    const Change change = std::move(waiting_.front());
    waiting_.pop_front();
    ++changes_made_;
    if (change.ordering != curandOrdering_t{}) is_legacy_ = change.ordering == CURAND_ORDERING_PSEUDO_LEGACY;
    check(change.make(host_));
  }
}

void Sequence::draw(const Position& position, size_t count, const Fill& fill) {
  const std::scoped_lock lock(mutex_);
  if (is_quasi(type_)) {
    check(nvidias().curandSetQuasiRandomGeneratorDimensions(host_, position.dimensions));
    check(nvidias().curandSetGeneratorOffset(host_, position.offset));
  }
  const size_t old = std::min(count, left_in_batch_);
  if (old != 0) check(fill(host_, 0, old));
  left_in_batch_ -= old;
  if (left_in_batch_ != 0) return;

  make_changes(position.changes);
  const size_t fresh = count - old;
  if (fresh != 0) check(fill(host_, old, fresh));
  const size_t batch = batch_size(type_, is_legacy_);
  left_in_batch_ = (batch - (fresh % batch)) % batch;
}

}  // namespace ptxrun::curand
