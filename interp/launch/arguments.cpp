#include "interp/launch/arguments.h"

#include "interp/launch/argument_parser.h"
#include "interp/launch/array_files.h"

namespace ptxrun {

void add_argument(Launch& launch, std::string_view text, const ArgumentContext& context) {
  ArgumentParser(launch, context).add_argument(text);
}

std::vector<std::string_view> file_references_in(std::string_view text) {
  const std::string_view ends = text.find('(') < text.find('@') ? ",})" : text.find('{') < text.find('@') ? ",}" : "";
  std::vector<std::string_view> references;
  for (size_t at = text.find('@'); at != std::string_view::npos; at = text.find('@')) {
    const size_t end = std::min(text.find_first_of(ends, at), text.size());
    references.push_back(trim(text.substr(at + 1, end - at - 1)));
    text.remove_prefix(end);
  }
  return references;
}

std::string with_files_renamed(std::string_view text, const std::function<std::string(std::string_view)>& rename) {
  std::string renamed;
  for (const std::string_view reference : file_references_in(text)) {
    const std::string_view file = split_member(reference).first;
    renamed += std::string(text.begin(), file.begin()) + rename(file);
    text = {file.end(), text.end()};
  }
  return renamed + std::string(text);
}

}  // namespace ptxrun
