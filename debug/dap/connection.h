// Messages on standard input and output.
#pragma once

#include <deque>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

namespace ptxrun::debug::dap {

using Json = nlohmann::json;

struct Request {
  int64_t seq = 0;
  std::string command = {};
  Json arguments = Json::object();
  std::string error = {};  ///< Why the message is not a request.
};

/// Frames the protocol's messages, and queues the requests that come while the kernel runs.
class Connection {
 public:
  /// Waits for the next request. Nothing once the input has ended.
  std::optional<Request> receive();
  bool has_request() const { return !requests_.empty() || has_ended_; }

  /// Runs `work`, and interrupts the kernel if that takes long and either an urgent request comes or the input ends.
  void run_interruptibly(const std::function<bool(const Request&)>& is_urgent, const std::function<void()>& work);

  void respond(const Request& request, Json body);
  void refuse(const Request& request, const std::string& reason);
  void announce(const std::string& event, Json body = Json::object());

 private:
  void read_more();
  bool take_message();
  void send(Json message);

  std::string input_;
  std::deque<Request> requests_;
  bool has_ended_ = false;
  int64_t sent_ = 0;
};

/// A member that may be missing or null.
template <class T>
T member(const Json& object, const char* key, T otherwise = {}) {
  return object.contains(key) && !object[key].is_null() ? object[key].get<T>() : std::move(otherwise);
}

}  // namespace ptxrun::debug::dap
