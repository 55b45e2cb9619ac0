// What a campaign has done so far. docs/reference/formats.md describes the file.
#pragma once

#include <optional>
#include <set>

#include "fuzz/finding.h"

namespace ptxrun::fuzz {

/// Programs that were tested together, and what came of them.
struct Batch {
  uint64_t seed = 0;
  std::vector<uint64_t> programs;
  std::vector<Finding> findings = {};
  std::vector<uint64_t> originals = {};  ///< The cases to mutate are tested first, by their indexes.

  bool empty() const { return programs.empty() && originals.empty(); }
  /// One line of JSON.
  std::string encode() const;
  /// Nothing if the text is not an encoded batch.
  static std::optional<Batch> decode(std::string_view text);
};

/// A campaign's record on disk. A line is added as each batch ends, so a killed campaign loses only the batches that
/// were running. Its functions throw BadInput.
class Journal {
 public:
  static std::filesystem::path path_in(const std::filesystem::path& folder) { return folder / "journal.jsonl"; }

  /// Opens it for reading only.
  explicit Journal(std::filesystem::path folder);
  /// Opens or creates it for appending. `settings` names what is tested, and must be as before.
  Journal(std::filesystem::path folder, const std::string& settings);
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  void add(Batch batch);
  /// Adds the programs that this one lacks, and copies their findings.
  void merge(const Journal& other);

  const std::filesystem::path& folder() const { return folder_; }
  const std::string& settings() const { return settings_; }
  bool has(uint64_t seed, uint64_t program) const { return tested_.contains({seed, program}); }
  bool has_original(uint64_t index) const { return tested_originals_.contains(index); }
  size_t programs() const { return tested_.size(); }
  const std::vector<Batch>& batches() const { return batches_; }

 private:
  /// Loads the file, and returns its text up to the last complete line.
  std::string read();
  void drop_already_tested(Batch& batch) const;
  void append(const std::string& line) const;
  void remember(Batch batch);

  std::filesystem::path folder_;
  std::string settings_;
  std::vector<Batch> batches_;
  std::set<std::pair<uint64_t, uint64_t>> tested_;
  std::set<uint64_t> tested_originals_;
  int descriptor_ = -1;
};

}  // namespace ptxrun::fuzz
