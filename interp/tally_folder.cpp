#include "interp/tally_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "support/errors.h"
#include "support/files.h"
#include "support/output_file.h"
#include "support/stable_hash.h"
#include "support/wire.h"

namespace ptxrun {
namespace {

namespace fs = std::filesystem;

/// A kernel's file has this, then the Tally, then the packed key of its program, its functions and its parts.
struct alignas(16) TallyFileHeader {
  pthread_mutex_t mutex;
  size_t tally_size;
};

struct StoredFunction {
  size_t module = 0;
  std::string symbol;
};
auto members_of(wire::Is<StoredFunction> auto& function) { return std::tie(function.module, function.symbol); }

/// Its functions are indexes, of which the caller's is zero for none and otherwise one too many.
struct StoredPart {
  uint32_t function;
  uint32_t caller;
  uint32_t call;
};

std::string describe_parts(const std::string& key, const ir::Program& program, std::span<const observe::Part> parts) {
  std::vector<StoredFunction> functions;
  std::map<const ir::Function*, uint32_t> numbers;
  std::vector<StoredPart> stored;
  for (const observe::Part& part : parts) {
    if (numbers.emplace(part.function, functions.size()).second) {
      const auto module =
          std::ranges::find(program.modules(), part.function->module, &std::unique_ptr<ir::Module>::get);
      functions.push_back({static_cast<size_t>(module - program.modules().begin()), std::string(part.function->name)});
    }
    stored.push_back({numbers[part.function], part.caller != nullptr ? numbers.at(part.caller) + 1 : 0, part.call});
  }
  return wire::pack(key, functions, stored);
}

/// Takes them off the front of `packed`.
std::vector<observe::Part> take_parts(std::string_view& packed, const ir::Program& program) {
  const auto stored_functions = wire::take<std::vector<StoredFunction>>(packed);
  program.function_named(stored_functions.front().symbol);  // This reads all that the kernel needs.
  std::vector<const ir::Function*> functions;
  for (const auto& [module, symbol] : stored_functions) {
    const std::deque<ir::Function>& all = program.modules().at(module)->functions;
    const auto found = std::ranges::find(all, symbol, &ir::Function::name);
    if (found == all.end()) throw BadInput(fmt::format("its PTX has no function {}", symbol));
    functions.push_back(&program.definition(*found));
  }
  std::vector<observe::Part> parts;
  for (const StoredPart& part : wire::take<std::vector<StoredPart>>(packed))
    parts.push_back({functions[part.function], part.caller != 0 ? functions[part.caller - 1] : nullptr, part.call});
  return parts;
}

/// It appears whole or not at all, and of several processes the first wins.
void create_once(const fs::path& path, std::initializer_list<std::string_view> contents) {
  OutputFile file(path.string() + ".new");
  for (const std::string_view each : contents) file.write(each);
  file.commit_if_new(path);
}

std::shared_ptr<std::byte> map_whole(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  const auto size = static_cast<size_t>(lseek(descriptor, 0, SEEK_END));
  void* const memory =
      descriptor < 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  const int error = errno;
  close(descriptor);
  if (memory == MAP_FAILED) throw BadInput(fmt::format("cannot map {}: {}", path.string(), std::strerror(error)));
  return {static_cast<std::byte*>(memory), [size](std::byte* start) { munmap(start, size); }};
}

std::shared_ptr<std::byte> join_tally_file(const fs::path& folder, const std::string& description, size_t tally_size) {
  const fs::path path = folder / fmt::format("{:016x}.kernel", std::hash<std::string>()(description));
  if (std::error_code error; !fs::exists(path, error)) {
    TallyFileHeader header{{}, tally_size};
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&header.mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    create_once(path, {wire::pack(header), std::string(tally_size, '\0'), description});
  }
  return map_whole(path);
}

/// A file's name means the same in the folder of `exec`.
std::string stored_name_of(const PtxFile& file) {
  std::error_code is_gone;
  return file.name.starts_with('<') ? file.name : fs::absolute(file.name, is_gone).string();
}

std::shared_ptr<const ir::Program> read_program(const fs::path& path) {
  const std::string content = read_file(path);
  std::vector<PtxFile> files;
  for (std::string_view packed = content; !packed.empty();) {
    PtxFile& file = files.emplace_back();
    file.name = wire::take<std::string>(packed);
    file.text = wire::take<std::string>(packed);
  }
  return compile_on_demand(files);
}

}  // namespace

std::string store_program(const fs::path& folder, std::span<const PtxFile> files) {
  StableHash hash;
  for (const PtxFile& file : files) {
    hash.add(std::hash<std::string>()(stored_name_of(file)));
    hash.add(std::hash<std::string>()(file.text));
  }
  std::string key = fmt::format("{:016x}.program", hash.value());
  if (std::error_code error; fs::exists(folder / key, error)) return key;
  std::string packed;
  for (const PtxFile& file : files) packed += wire::pack(stored_name_of(file), file.text);
  create_once(folder / key, {packed});
  return key;
}

SharedTally::SharedTally(const fs::path& folder, const std::string& key, const ir::Program& program,
                         const observe::Meter& meter)
    : tally_(meter.make_tally([&](size_t size) {
        file_ = join_tally_file(folder, describe_parts(key, program, meter.parts()), size);
        return std::shared_ptr<std::byte>(file_, file_.get() + sizeof(TallyFileHeader));
      })) {}

void SharedTally::add_launch(observe::Meter& meter, const observe::KernelProfile::Shape& launch) {
  pthread_mutex_t* const mutex = &reinterpret_cast<TallyFileHeader*>(file_.get())->mutex;
  if (pthread_mutex_lock(mutex) == EOWNERDEAD) pthread_mutex_consistent(mutex);
  const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> lock(mutex, pthread_mutex_unlock);
  meter.move_into(tally_, launch);
}

Measurements read_tally_folder(const fs::path& folder, bool has_coverage, bool has_profile) {
  Measurements all;
  std::map<std::string, std::shared_ptr<const ir::Program>> programs;
  const auto program_named = [&](const std::string& key) -> const ir::Program& {
    if (!programs.contains(key)) programs[key] = all.programs.emplace_back(read_program(folder / key));
    return *programs[key];
  };
  std::set<fs::path> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) paths.insert(entry.path());
  for (const fs::path& path : paths) try {
      if (path.extension() == ".program" && has_coverage) program_named(path.filename());
      if (path.extension() != ".kernel") continue;
      const auto content = std::make_shared<std::string>(read_file(path));
      std::string_view packed = *content;
      packed.remove_prefix(wire::take<TallyFileHeader>(packed).tally_size);
      const ir::Program& program = program_named(wire::take<std::string>(packed));
      all.tallies.emplace_back(take_parts(packed, program), has_profile, [&](size_t /*size*/) {
        return std::shared_ptr<std::byte>(content, reinterpret_cast<std::byte*>(&(*content)[sizeof(TallyFileHeader)]));
      });
    } catch (const InvalidPtx& error) {
      all.problems.emplace_back(error.what());
    }
  return all;
}

}  // namespace ptxrun
