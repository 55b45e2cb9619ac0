// Explanations of errors, which go to standard error, to the driver's log and to the program's callbacks.
#include <cstdio>
#include <deque>
#include <fstream>
#include <set>
#include <string>

#include "dropin/driver/handles.h"
#include "support/text.h"

struct CUlogsCallbackEntry_st {
  CUlogsCallback function;
  void* data;
};

namespace ptxrun::dropin {
namespace {

constexpr std::string_view kOlderMessagesLost = "(earlier messages are left out)\n";

struct Log {
  std::deque<std::string> lines;
  size_t bytes = 0;
  CUlogIterator end = 0;

  /// As many of the newest lines from `first` on as fit in `room`, after a line that says so if that is not all.
  std::string text_from(CUlogIterator first, size_t room) const {
    require(first <= end);
    std::string text;
    size_t wanted = end - first;
    for (auto line = lines.rbegin(); wanted > 0 && line != lines.rend(); ++line, --wanted) {
      if (text.size() + line->size() + (wanted > 1 ? kOlderMessagesLost.size() : 0) > room) break;
      text.insert(0, *line);
    }
    return wanted > 0 && !text.empty() ? std::string(kOlderMessagesLost) + text : text;
  }
};

}  // namespace

void complain(std::string_view message) {
  constexpr size_t kMaxBytes = 25600;
  message = trim(message);
  std::fprintf(stderr, "ptxrun: %.*s\n", static_cast<int>(message.size()), message.data());
  Log& log = the<Log>();
  log.bytes += log.lines.emplace_back(std::string(message) + '\n').size();
  for (++log.end; log.bytes > kMaxBytes; log.lines.pop_front()) log.bytes -= log.lines.front().size();
  for (const auto* callback : Handles<CUlogsCallbackEntry_st>::those([](const auto&) { return true; }))
    callback->function(callback->data, CU_LOG_LEVEL_ERROR, std::string(message).data(), message.size());
}

void complain_once(const std::string& message) {
  static std::set<std::string> said;
  if (said.insert(message).second) complain(message);
}

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuLogsRegisterCallback(CUlogsCallback function, void* data, CUlogsCallbackHandle* handle) {
  return at_any_time([&] {
    require(function != nullptr);
    offer(handle, Handles<CUlogsCallbackEntry_st>::add({function, data}));
  });
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle handle) {
  return at_any_time([&] { Handles<CUlogsCallbackEntry_st>::remove(handle, CUDA_ERROR_INVALID_VALUE); });
}

CUresult cuLogsCurrent(CUlogIterator* iterator, unsigned flags) {
  return at_any_time([&] {
    require(flags == 0);
    give(iterator, the<Log>().end);
  });
}

CUresult cuLogsDumpToFile(CUlogIterator* iterator, const char* path, unsigned flags) {
  return at_any_time([&] {
    require(path != nullptr && flags == 0);
    const std::string text = the<Log>().text_from(iterator != nullptr ? *iterator : 0, SIZE_MAX);
    require((std::ofstream(path) << text << std::flush).good());
    offer(iterator, the<Log>().end);
  });
}

CUresult cuLogsDumpToMemory(CUlogIterator* iterator, char* buffer, size_t* size, unsigned flags) {
  return at_any_time([&] {
    require(buffer != nullptr && required(size) > 0 && flags == 0);
    const CUlogIterator first = iterator != nullptr ? *iterator : 0;
    const std::string text = the<Log>().text_from(first, *size - 1);
    *size = text.copy(buffer, text.size());
    buffer[*size] = '\0';
    require(!text.empty() || first == the<Log>().end);
    offer(iterator, the<Log>().end);
  });
}
