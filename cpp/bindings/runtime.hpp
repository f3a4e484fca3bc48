#pragma once

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "runtime/job.hpp"

namespace bosket {

// A job for the innermost `with _core.Caller(...)` of this thread; without one, a serial job.
Job open_job();

// The Python function or class that the package has handed to the core under this name.
py::object callback(const char* name);

// Runs core code without the GIL. Every call into the core goes through here.
template <class Work>
auto compute(Work work) {
  Job job = open_job();
  const WithoutGil released;
  return work();
}

}  // namespace bosket
