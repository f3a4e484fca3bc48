#include "bindings/gil.hpp"

#include <chrono>
#include <thread>

namespace bosket {
namespace {

[[noreturn]] void park() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// `call` is plain C and throws nothing, so only pthread_exit can unwind through it. Inlined into a
// noexcept function, the guard could be dropped in favour of std::terminate.
template <class Call>
[[gnu::noinline]] void run_or_park(Call call) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      if (!returned) park();
    }
  } guard;
  call();
  guard.returned = true;
}

}  // namespace

WithoutGil::WithoutGil() : state_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() {
  run_or_park([this] { PyEval_RestoreThread(state_); });
}

WithGil::WithGil() {
  // No interpreter is left to make a thread state in.
  if (!Py_IsInitialized() && !PyGILState_GetThisThreadState()) park();
  run_or_park([this] { state_ = PyGILState_Ensure(); });
}

WithGil::~WithGil() { PyGILState_Release(state_); }

pybind11::object call_with(pybind11::handle function, const pybind11::tuple& arguments) {
  PyObject* result = nullptr;
  run_or_park([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (!result) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

}  // namespace bosket
