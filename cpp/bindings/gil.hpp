// Taking and releasing the GIL in a way that survives the interpreter's exit.
//
// Once it is finalising, CPython ends a daemon thread that asks for the GIL by pthread_exit. That
// unwinds the stack through noexcept frames, and through destructors that need the GIL, which
// aborts the process. These park such a thread instead, as CPython itself does from 3.14 on.
#pragma once

#include <pybind11/pybind11.h>

namespace bosket {

class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

// On any thread, and whether or not it holds the GIL already.
class WithGil {
 public:
  WithGil();
  ~WithGil();
  WithGil(const WithGil&) = delete;

 private:
  PyGILState_STATE state_;
};

pybind11::object call_with(pybind11::handle function, const pybind11::tuple& arguments);

// Calls Python from within the core. Python code gives the GIL up and asks for it again as it runs.
template <class... Arguments>
pybind11::object call_python(pybind11::handle function, Arguments&&... arguments) {
  return call_with(function, pybind11::make_tuple(std::forward<Arguments>(arguments)...));
}

}  // namespace bosket
