// What a computation knows of its caller: its threads and memory, whether to stop, and where to
// report progress. It is ambient, so that algorithms carry no argument for it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>

#include "base/array.hpp"

namespace bosket {

struct Progress {
  const char* stage = "";
  Index done = 0;
  Index total = 0;
};

struct JobOptions {
  int threads = 1;
  // Called on the job's own thread about ten times a second. It stops the job by throwing.
  std::function<void(const Progress&)> monitor;
  // The bytes that the process may use.
  std::function<double()> memory_limit;
  // If given, tasks are cut as for `threads` but run one after another, and this gains their work
  // less their span, in seconds (He, Leiserson and Leiserson 2010).
  double* overlap = nullptr;
};

class Job;
class Stage;
class Team;

struct ThreadState {
  Job* job = nullptr;
  int number = 0;                   // among the job's threads; its own is 0
  int depth = 0;                    // the parallel loops that enclose the running task
  struct LoopSlot* loop = nullptr;  // the innermost of them
};
inline constinit thread_local ThreadState this_thread;

// The job of the thread that constructs it, until it is destroyed.
class Job {
 public:
  explicit Job(JobOptions options);
  ~Job();
  Job(const Job&) = delete;

  struct Stopped {};

 private:
  friend class Stage;
  friend class Team;
  friend int thread_count();
  friend void budget_threads(double);
  friend void checkpoint();

  JobOptions options_;
  ThreadState outer_;
  std::shared_ptr<Team> team_;  // from the first parallel loop on
  std::atomic<bool> stopped_ = false;
  std::exception_ptr error_;  // what stopped it
  const Stage* stage_ = nullptr;
  std::chrono::steady_clock::time_point next_report_;
};

inline int thread_count() { return this_thread.job->options_.threads; }

// Says that each thread is about to need so many bytes. The job goes on with as many threads as
// fit in half of the memory, and at least one. Within a parallel loop, the outer call stands.
void budget_threads(double bytes_each);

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

  // Threads contend for the count, so a call should stand for a task's worth of work.
  void advance(Index steps = 1) {
    if (shown_by_) done_.fetch_add(steps, std::memory_order_relaxed);
  }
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
