// What a computation knows of its caller: how many threads it may use, whether to stop, and where
// to report progress. It is ambient, so that algorithms carry no argument for it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>

#include "base/array.hpp"

namespace bosket {

struct Progress {
  const char* stage = "";
  Index done = 0;
  Index total = 0;
};

class Stage;

// The job of the thread that constructs it, until it is destroyed.
class Job {
 public:
  // Called on that thread about ten times a second. It stops the job by throwing.
  using Monitor = std::function<void(const Progress&)>;

  Job(int threads, Monitor monitor);
  ~Job();
  Job(const Job&) = delete;

  static Job& current();
  int threads() const { return threads_; }

  // Makes every later checkpoint throw Stopped.
  void stop() { stopped_.store(true, std::memory_order_relaxed); }
  struct Stopped {};

  // Makes the calling thread work for `job` without owning it.
  static void assist(Job* job);

 private:
  friend class Stage;
  friend void checkpoint();

  int threads_;
  Monitor monitor_;
  Job* outer_;
  bool owned_outer_;
  std::atomic<bool> stopped_ = false;
  const Stage* stage_ = nullptr;
  std::chrono::steady_clock::time_point next_report_;
};

// Throws if the job is to stop. Parallel loops call it before each task; any other loop that may
// run for a tenth of a second must call it too. It costs about as much as reading the clock.
void checkpoint();

// A named stretch of work for the progress bar. The total may be an estimate. Of nested stages the
// outermost is shown.
class Stage {
 public:
  Stage(const char* name, Index total);
  ~Stage();
  Stage(const Stage&) = delete;

  void advance(Index steps = 1) { done_.fetch_add(steps, std::memory_order_relaxed); }
  Progress progress() const {
    return {name_, std::min(done_.load(std::memory_order_relaxed), total_), total_};
  }

 private:
  const char* name_;
  Index total_;
  std::atomic<Index> done_ = 0;
  Job* shown_by_ = nullptr;
};

}  // namespace bosket
