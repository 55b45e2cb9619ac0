#pragma once

#include "fuzz/journal.h"
#include "fuzz/program_source.h"
#include "fuzz/subject.h"

namespace ptxrun::fuzz {

/// The programs of a seed below `count` whose numbers leave `shard` when divided by `shards`.
struct Programs {
  uint64_t seed = 0;
  uint64_t count = 0;
  uint64_t shard = 0;
  uint64_t shards = 1;

  uint64_t size() const { return count > shard ? (count - shard - 1) / shards + 1 : 0; }
  uint64_t operator[](uint64_t position) const { return shard + position * shards; }
};

/// The settings of one run of the fuzzer.
struct Campaign {
  Programs programs;
  const ProgramSource* source = nullptr;
  InterpreterOptions model;  ///< It has the release of the compiler that is tested.
  unsigned jobs = 1;
  std::optional<Seconds> time_budget;
  Seconds time_to_reduce{};
  /// Called in each job's process.
  std::function<std::vector<Subject>()> make_subjects;
  /// Called once a batch is in the journal.
  std::function<void(const Batch&)> on_batch;

  /// Tests the programs that the journal lacks, until time is up. Throws CannotRunHere or BadInput.
  void run(Journal& journal) const;
};

}  // namespace ptxrun::fuzz
