#pragma once

#include "base/job.hpp"
#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"

namespace bosket {

// A job for the innermost `with _core.Caller(...)` of this thread; without one, a serial job.
Job open_job();

// Runs core code without the GIL. Every call into the core goes through here.
template <class Work>
auto compute(Work work) {
  const Job job = open_job();
  const WithoutGil released;
  return work();
}

}  // namespace bosket
