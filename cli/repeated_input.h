#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <thread>

namespace ptxrun::cli {

/// Gives several runs of a program the same standard input. A file is rewound, and a terminal is left alone. A pipe is
/// kept as it comes, since it may never end.
class RepeatedInput {
 public:
  RepeatedInput();

  /// One run's input. Throws CannotRunHere.
  class Feed {
   public:
    explicit Feed(RepeatedInput& input);
    ~Feed();
    Feed(const Feed&) = delete;
    Feed& operator=(const Feed&) = delete;

    /// Call this in the child, and then start() in the parent.
    void attach() const;
    void start();

   private:
    /// Returns false once the run has ended.
    bool wait_until_ready(int descriptor, short event) const;
    void pump();

    RepeatedInput& input_;
    std::array<int, 2> data_ = {-1, -1};
    std::array<int, 2> end_of_run_ = {-1, -1};
    std::thread pump_;
  };

 private:
  off_t start_;
  bool is_stream_;
  std::string kept_;
};

}  // namespace ptxrun::cli
