#include "bindings/runtime.hpp"

#include <dlfcn.h>

#include "base/parallel.hpp"
#include "kernels/table.hpp"

namespace bosket {
namespace {

struct Caller {
  int threads;
  py::object report;
  Caller* outer = nullptr;
};

thread_local Caller* caller = nullptr;

// The kernel libraries that this processor and system can run, narrowest first.
std::vector<std::string> supported_levels() {
  std::vector<std::string> levels = {"baseline"};
#if defined(__x86_64__)
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2"))) {
    return levels;
  }
  levels.push_back("v3");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    levels.push_back("v4");
  }
#endif
  return levels;
}

void load_kernels(const py::bytes& path) {
  void* library = dlopen(std::string(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, "bosket_kernels") : nullptr;
  if (!entry) throw py::import_error(dlerror());
  loaded_kernels = reinterpret_cast<const Kernels* (*)()>(entry)();
}

double largest_magnitude(const py::array& array) {
  const Reals values = reals_of(array);
  return compute([&, count = array.size()] {
    return parallel_reduce(
        count, 16 * light_block, 0.0,
        [&](Index begin, Index end) { return kernels().largest_magnitude(values, begin, end); },
        [](double& largest, double part) {
          if (std::isnan(part) || part > largest) largest = part;
        });
  });
}

void translate_bad_alloc(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::bad_alloc&) {
    py::set_error(PyExc_MemoryError, py::module_::import("bosket._memory").attr("exhausted")());
  }
}

}  // namespace

Job open_job() {
  return Job(caller ? caller->threads : 1, [own = caller](const Progress& progress) {
    const WithGil held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (own) call_python(own->report, progress.stage, progress.done, progress.total);
  });
}

void bind_runtime(py::module_& module) {
  py::register_local_exception_translator(translate_bad_alloc);
  py::class_<Caller>(module, "Caller")
      .def(py::init([](int threads, py::object report) {
             return Caller{std::max(threads, 1), std::move(report)};
           }),
           "threads"_a, "report"_a)
      .def("__enter__", [](Caller& self) { self.outer = std::exchange(caller, &self); })
      .def("__exit__", [](Caller& self, const py::args&) { caller = self.outer; });
  module.def("supported_levels", supported_levels);
  module.def("load_kernels", load_kernels, "path"_a);
  module.def("largest_magnitude", largest_magnitude, "values"_a);
  module.attr("compiler") = __VERSION__;
  module.attr("eigen_version") =
      py::str("{}.{}.{}").format(EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION);
}

}  // namespace bosket
