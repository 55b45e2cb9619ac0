#include "launch/arguments.h"

#include "launch/argument_parser.h"

namespace ptxrun {

void add_argument(Launch& launch, std::string_view text, const ArgumentContext& context) {
  ArgumentParser(launch, context).add_argument(text);
}

std::string with_files_renamed(std::string_view text, const std::function<std::string(std::string_view)>& rename) {
  const std::string_view ends = text.find('(') < text.find('@') ? ",})" : text.find('{') < text.find('@') ? ",}" : "";
  std::string renamed;
  for (size_t at = text.find('@'); at != std::string_view::npos; at = text.find('@')) {
    const size_t end = std::min(text.find_first_of(ends, at), text.size());
    renamed += std::string(text.substr(0, at + 1)) + rename(trim(text.substr(at + 1, end - at - 1)));
    text.remove_prefix(end);
  }
  return renamed + std::string(text);
}

}  // namespace ptxrun
