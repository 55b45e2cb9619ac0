#include "crosscheck/spool.h"

#include <fmt/format.h>

#include <fstream>

#include "gpu/messages.h"
#include "support/errors.h"
#include "support/files.h"

namespace ptxrun::crosscheck {

namespace fs = std::filesystem;

auto members_of(wire::Is<Settings> auto& settings) {
  auto& [pattern, skip, launches, large_bytes, most_bytes, deadline, cupti, cupti_folders] = settings;
  return std::tie(pattern, skip, launches, large_bytes, most_bytes, deadline, cupti, cupti_folders);
}
auto members_of(wire::Is<Change> auto& change) {
  auto& [buffer, offset, bytes] = change;
  return std::tie(buffer, offset, bytes);
}
auto members_of(wire::Is<ObservedLaunch> auto& observed) {
  auto& [title, device, compiler, launch, warnings, addresses, outcome, changes] = observed;
  return std::tie(title, device, compiler, launch, launch.files, warnings, addresses, outcome, changes);
}
auto members_of(wire::Is<Skipped> auto& skipped) {
  auto& [kernel, reason, launches] = skipped;
  return std::tie(kernel, reason, launches);
}
auto members_of(wire::Is<Tally> auto& tally) {
  auto& [device, problem, skipped] = tally;
  return std::tie(device, problem, skipped);
}

namespace {

constexpr std::string_view kLaunch = ".launch";
constexpr std::string_view kTally = ".tally";

/// These may be gigabytes, so they are written after the rest, with no copy.
std::vector<Bytes*> bulk_of(ObservedLaunch& observed) {
  std::vector<Bytes*> bulk;
  bulk.reserve(observed.launch.buffers.size() + observed.changes.size());
  for (Buffer& buffer : observed.launch.buffers) bulk.push_back(&buffer.data);
  for (Change& change : observed.changes) bulk.push_back(&change.bytes);
  return bulk;
}

void write_part(std::ostream& out, std::string_view part) { out << wire::pack(part.size()) << part; }

template <class Part>
Part read_part(std::istream& in) {
  size_t size = 0;
  in.read(reinterpret_cast<char*>(&size), sizeof size);
  Part part(size, {});
  in.read(reinterpret_cast<char*>(part.data()), static_cast<std::streamsize>(size));
  if (!in) throw BadInput("a launch could not be read back from the temporary folder");
  return part;
}

/// It appears whole. Unlike write_file(), this does not wait for the disk.
void publish(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  const fs::path unfinished = path.string() + ".part";
  std::ofstream out(unfinished, std::ios::binary);
  write(out);
  out.close();
  if (out) return fs::rename(unfinished, path);
  const std::string cause = std::strerror(errno);
  fs::remove(unfinished);
  throw BadInput(fmt::format("cannot write to the temporary folder: {}", cause));
}

template <class T>
T unpacked(std::string_view message) {
  return wire::take<T>(message);
}

}  // namespace

void Spool::write(const Settings& settings) const {
  publish(folder_ / "settings", [&](std::ostream& out) { out << wire::pack(settings); });
}

Settings Spool::settings() const { return unpacked<Settings>(read_file(folder_ / "settings")); }

void Spool::add(const std::string& name, ObservedLaunch observed) const {
  std::vector<Bytes> bulk;
  for (Bytes* each : bulk_of(observed)) bulk.push_back(std::exchange(*each, {}));
  publish(folder_ / (name + std::string(kLaunch)), [&](std::ostream& out) {
    write_part(out, observed.launch.kernel);
    write_part(out, wire::pack(observed));
    for (const Bytes& each : bulk) write_part(out, as_text(each));
  });
}

std::string Spool::kernel_of(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  return read_part<std::string>(in);
}

ObservedLaunch Spool::read(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  read_part<std::string>(in);
  auto observed = unpacked<ObservedLaunch>(read_part<std::string>(in));
  for (Bytes* each : bulk_of(observed)) *each = read_part<Bytes>(in);
  return observed;
}

std::vector<fs::path> Spool::files_with(std::string_view extension) const {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::vector<fs::path> Spool::launches() const { return files_with(kLaunch); }

uint64_t Spool::bytes_of_launches() const {
  uint64_t bytes = 0;
  for (const fs::path& file : launches()) {
    std::error_code is_gone;
    const uint64_t size = fs::file_size(file, is_gone);
    if (!is_gone) bytes += size;
  }
  return bytes;
}

void Spool::write(const std::string& name, const Tally& tally) const {
  publish(folder_ / (name + std::string(kTally)), [&](std::ostream& out) { out << wire::pack(tally); });
}

std::vector<Tally> Spool::tallies() const {
  std::vector<Tally> tallies;
  for (const fs::path& file : files_with(kTally)) tallies.push_back(unpacked<Tally>(read_file(file)));
  return tallies;
}

}  // namespace ptxrun::crosscheck
