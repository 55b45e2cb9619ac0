#include "debug/dap/connection.h"

#include <fmt/format.h>
#include <poll.h>
#include <strings.h>
#include <unistd.h>

#include <future>
#include <iostream>

#include "debug/timeline.h"

namespace ptxrun::debug::dap {
namespace {

constexpr size_t kLongestMessage = size_t{1} << 26;
constexpr int kDeepestMessage = 64;
/// A short run is left to finish, so that a client that sends ahead gets its answers from where it stops.
constexpr std::chrono::milliseconds kGracePeriod{200};

std::optional<size_t> content_length(std::string_view header) {
  for (const std::string_view line : split(header, '\n')) {
    const auto [name, value] = split_once(line, ':');
    if (strcasecmp(std::string(trim(name)).c_str(), "Content-Length") == 0) return parse_number<size_t>(trim(value));
  }
  return std::nullopt;
}

Request request_in(std::string_view text) {
  Request request;
  try {
    const Json message = Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
      if (depth > kDeepestMessage) throw BadInput("it is nested too deeply");
      return true;
    });
    request.seq = message.at("seq");
    request.command = message.at("command");
    request.arguments = member(message, "arguments", Json::object());
    if (message.at("type") != "request") throw BadInput("its type is not 'request'");
    if (!request.arguments.is_object()) throw BadInput("its arguments are not an object");
  } catch (const std::exception& error) {
    request.error = fmt::format("malformed message: {}", error.what());
  }
  return request;
}

bool has_input() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

}  // namespace

std::optional<Request> Connection::receive() {
  while (!has_request()) read_more();
  if (requests_.empty()) return std::nullopt;
  Request request = std::move(requests_.front());
  requests_.pop_front();
  return request;
}

void Connection::read_more() {
  std::array<char, 1 << 16> bytes;
  const ssize_t count = TEMP_FAILURE_RETRY(read(STDIN_FILENO, bytes.data(), bytes.size()));
  has_ended_ = count <= 0;
  if (has_ended_) return;
  input_.append(bytes.data(), static_cast<size_t>(count));
  while (take_message()) {
  }
}

bool Connection::take_message() {
  constexpr std::string_view kBlankLine = "\r\n\r\n";
  const size_t header = input_.find(kBlankLine);
  if (header == std::string::npos) return false;
  const size_t start = header + kBlankLine.size();
  const std::optional<size_t> length = content_length(std::string_view(input_).substr(0, header));
  if (!length || *length > kLongestMessage) {
    // There is no telling where the next message begins.
    requests_.push_back({.error = "malformed message: its header gives no length of at most 64 MiB"});
    has_ended_ = true;
    return false;
  }
  if (input_.size() < start + *length) return false;
  requests_.push_back(request_in(std::string_view(input_).substr(start, *length)));
  input_.erase(0, start + *length);
  return true;
}

void Connection::run_interruptibly(const std::function<bool(const Request&)>& is_urgent,
                                   const std::function<void()>& work) {
  interrupt_requested = false;
  // However `work` ends, the promise is broken first, and then the listener is waited for.
  std::future<void> listener;
  std::promise<void> working;
  listener = std::async(std::launch::async, [&, done = working.get_future()] {
    while (done.wait_for(kGracePeriod) == std::future_status::timeout) {
      while (!has_ended_ && has_input()) read_more();
      if (has_ended_ || std::ranges::any_of(requests_, is_urgent)) interrupt_requested = true;
    }
    interrupt_requested = false;
  });
  work();
}

void Connection::respond(const Request& request, Json body) {
  Json response = {{"type", "response"}, {"request_seq", request.seq}, {"command", request.command}, {"success", true}};
  // Helix rejects even an empty body where it expects none.
  if (!body.is_null()) response["body"] = std::move(body);
  send(std::move(response));
}

void Connection::refuse(const Request& request, const std::string& reason) {
  send({{"type", "response"},
        {"request_seq", request.seq},
        {"command", request.command},
        {"success", false},
        {"message", reason},
        {"body", Json::object()}});
}

void Connection::announce(const std::string& event, Json body) {
  send({{"type", "event"}, {"event", event}, {"body", std::move(body)}});
}

void Connection::send(Json message) {
  message["seq"] = ++sent_;
  const std::string text = message.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::cout << "Content-Length: " << text.size() << "\r\n\r\n" << text << std::flush;
}

}  // namespace ptxrun::debug::dap
