#pragma once

#include "bindings/arrays.hpp"
#include "bindings/gil.hpp"
#include "runtime/job.hpp"

namespace bosket {

// A job for the innermost `with _core.Caller(...)` of this thread; without one, a serial job.
Job open_job();

// The Python function or class that the package has handed to the core under this name.
py::object callback(const char* name);

// Core code runs within a job and without the GIL: a whole function that is bound with `computes`,
// which may read the arrays among its arguments but touch nothing else of Python's, or else a part.
struct Computing {
  Job job = open_job();
  WithoutGil released;
};
inline constexpr py::call_guard<Computing> computes;

auto compute(auto work) {
  Computing running;
  return work();
}

}  // namespace bosket
