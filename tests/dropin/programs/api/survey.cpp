// api_survey [SECTION...]: runs each section in a process of its own, and prints their observations in order.
#include "survey.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

namespace survey {
namespace {

constexpr int kSectionsAtOnce = 8;
constexpr unsigned kSecondsOfSilence = 10;  // After which a section is taken to hang.

struct Section {
  void (*body)();
  int lines = -1;  // A file in memory.
  pid_t process = 0;
  bool ended = false;
  int status = 0;
};
using Sections = std::map<std::string, Section>;

Sections& all_sections() {
  static Sections sections;
  return sections;
}

struct Name {
  const char* text;
  std::uintptr_t address;
  size_t size;
};
struct Output {
  void* value;
  std::string (*print)(const void*);
};
std::vector<Name> names;
std::vector<Output> outputs;
std::string labels;
thread_local sigjmp_buf recovery;
thread_local bool observing = false;

void recover(int signal) {
  if (observing) siglongjmp(recovery, 1);
  std::signal(signal, SIG_DFL);
}

[[noreturn]] void fail(const char* what) {
  std::perror(what);
  std::exit(2);
}

void start(Section& section) {
  section.lines = memfd_create("lines", 0);
  if (section.lines < 0) fail("memfd_create");
  section.process = fork();
  if (section.process < 0) fail("fork");
  if (section.process > 0) return;
  dup2(section.lines, STDOUT_FILENO);
  alarm(kSecondsOfSilence);
  struct sigaction on_crash = {};
  on_crash.sa_handler = recover;
  on_crash.sa_flags = SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE}) sigaction(signal, &on_crash, nullptr);
  section.body();
  std::exit(0);
}

void await_one(Sections& sections) {
  int status = 0;
  const pid_t process = wait(&status);
  for (auto& [name, section] : sections) {
    if (section.process != process) continue;
    section.ended = true;
    section.status = status;
  }
}

void report(const char* name, const Section& section) {
  lseek(section.lines, 0, SEEK_SET);
  FILE* lines = fdopen(section.lines, "r");
  if (lines == nullptr) fail("fdopen");
  for (char line[4096]; std::fgets(line, sizeof line, lines) != nullptr;) std::printf("%s: %s", name, line);
  std::fclose(lines);
  if (WIFEXITED(section.status)) {
    std::printf("%s: exited with %d\n", name, WEXITSTATUS(section.status));
  } else {
    std::printf("%s: killed by signal %d\n", name, WTERMSIG(section.status));
  }
}

void run(Sections& sections) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  auto next = sections.begin();
  int running = 0;
  for (const auto& [name, section] : sections) {
    for (; !section.ended; --running) {
      for (; running < kSectionsAtOnce && next != sections.end(); ++running) start((next++)->second);
      await_one(sections);
    }
    report(name.c_str(), section);
  }
}

}  // namespace

bool add_section(const char* name, void (*body)()) { return all_sections().emplace(name, Section{body}).second; }

sigjmp_buf& recovery_point() {
  observing = true;
  return recovery;
}

void observe(const char* expression, const std::string& value, bool with_outputs) {
  observing = false;
  alarm(kSecondsOfSilence);
  std::string line = labels + expression + " = " + value;
  // Compilers differ in the order in which they evaluate arguments, so a call prints one output at most.
  for (const Output& each : outputs) {
    if (with_outputs && each.print != nullptr) line += " -> " + each.print(each.value);
    std::free(each.value);
  }
  outputs.clear();
  std::puts(line.c_str());
}

void* output(std::string (*print)(const void*)) {
  constexpr size_t kRoom = 4096;
  void* value = std::memset(std::aligned_alloc(kRoom, kRoom), 0, kRoom);
  return outputs.emplace_back(Output{value, print}).value;
}

void give_name(const char* name, std::uintptr_t address, size_t size) {
  names.insert(names.begin(), {name, address, size});
}

std::string name_of(std::uintptr_t address) {
  if (address == 0) return "null";
  for (const Name& name : names) {
    const size_t offset = address - name.address;
    if (offset < name.size) return name.text + (offset == 0 ? "" : " + " + std::to_string(offset));
  }
  return "other";
}

std::string show(CUresult result) {
  const char* name = nullptr;
  return cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : std::to_string(result);
}
std::string show(cudaError_t error) { return cudaGetErrorName(error); }
std::string show(const char* text) { return text == nullptr ? "null" : '"' + std::string(text) + '"'; }
std::string show(const std::string& text) { return text; }
std::string show(bool truth) { return truth ? "true" : "false"; }
std::string show(float number) { return std::to_string(number); }

Label::Label(const char* name, const std::string& value) : outer_length(labels.size()) {
  labels += '[' + std::string(name) + ' ' + value + "] ";
}
Label::~Label() { labels.resize(outer_length); }

}  // namespace survey

int main(int argc, char** argv) {
  survey::Sections chosen;
  for (int i = 1; i < argc; ++i) {
    const auto section = survey::all_sections().find(argv[i]);
    if (section == survey::all_sections().end()) {
      std::fprintf(stderr, "api_survey: no section is named %s\n", argv[i]);
      return 2;
    }
    chosen.insert(*section);
  }
  survey::run(argc > 1 ? chosen : survey::all_sections());
}
