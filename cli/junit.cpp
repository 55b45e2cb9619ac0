#include "cli/junit.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/output.h"

namespace ptxrun::cli {
namespace {

using Result = JunitCase::Result;

/// What XML cannot hold, even escaped, becomes U+FFFD.
std::string escaped(std::string_view bytes) {
  constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
  const auto utf8 = Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>();
  std::string text;
  for (std::string_view rest = utf8; !rest.empty();) {
    const bool is_noncharacter = rest.starts_with("\xEF\xBF\xBE") || rest.starts_with("\xEF\xBF\xBF");
    if (contains("<>&\"\t\n\r", rest.substr(0, 1))) {
      text += fmt::format("&#{};", static_cast<int>(rest.front()));
    } else {
      text += is_noncharacter || static_cast<unsigned char>(rest.front()) < ' ' ? kReplacement : rest.substr(0, 1);
    }
    rest.remove_prefix(is_noncharacter ? kReplacement.size() : 1);
  }
  return text;
}

std::string content_of(const JunitCase& each) {
  if (each.result == Result::kSkipped) return fmt::format("<skipped message=\"{}\"/>", escaped(each.message));
  if (each.result == Result::kFailed) {
    return fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", escaped(each.type), escaped(each.message),
                       escaped(each.details));
  }
  return each.details.empty() ? "" : fmt::format("<system-out>{}</system-out>", escaped(each.details));
}

}  // namespace

std::string junit_report(std::string_view suite, std::span<const JunitCase> cases) {
  std::string body;
  double seconds = 0;
  for (const JunitCase& each : cases) {
    body += fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n", escaped(suite),
                        escaped(each.name), each.seconds, content_of(each));
    seconds += each.seconds;
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\" time=\"{:.3f}\">\n"
      "{}  </testsuite>\n</testsuites>\n",
      escaped(suite), cases.size(), std::ranges::count(cases, Result::kFailed, &JunitCase::result),
      std::ranges::count(cases, Result::kSkipped, &JunitCase::result), seconds, body);
}

}  // namespace ptxrun::cli
