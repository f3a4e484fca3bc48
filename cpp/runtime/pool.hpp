// The thread pool: one for the process, with work stealing and nested loops. Unlike OpenMP it needs
// no run-time library, and it keeps working, in parallel, in a forked child.
#pragma once

#include "runtime/job.hpp"

namespace bosket {

// Loops nested more deeply than this are serial.
inline constexpr int max_nesting = 64;

struct Tasks {
  Index count;
  // Dynamic scheduling hands them out in order. With affinity each thread begins with the same
  // stretch in every loop, and so finds in its cache what it wrote in the last.
  bool affinity;
  void (*run)(const void* body, Index task);
  const void* body;
};

// Returns when all are done. The first exception stops the job, and leaves its outermost loop.
void run_tasks(const Tasks& tasks);

// Whether a loop started now might find help. Results must not depend on the answer.
bool has_idle_threads();

// Gives a job's workers back to the pool.
void dismiss(std::shared_ptr<Team>& team);

}  // namespace bosket
