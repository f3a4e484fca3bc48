#include "bindings/runtime.hpp"

#include "kernels/table.hpp"
#include "runtime/parallel.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

struct Caller {
  int threads;
  py::object report;
  Caller* outer = nullptr;
};

thread_local Caller* caller = nullptr;

// Seconds of work less seconds of span, while this thread's jobs are being measured.
thread_local std::optional<double> overlap;

py::handle callbacks;

void load_kernels(const py::bytes& path) {
  try {
    loaded_kernels = reinterpret_cast<const Kernels* (*)()>(load_symbol(path, "bosket_kernels"))();
  } catch (const std::runtime_error& error) {
    throw py::import_error(error.what());
  }
}

void bind_tuning(py::module_& module) {
  py::class_<Threshold>(module, "Threshold")
      .def_readwrite("value", &Threshold::value)
      .def(
          "take_met", [](Threshold& self, bool below) { return self.met[below].exchange(false); },
          "below"_a);
  module.attr("thresholds") = py::cast(Threshold::all, py::return_value_policy::reference);
  module.def("start_measuring", [] { overlap = 0; });
  module.def("stop_measuring", [] { return std::exchange(overlap, std::nullopt).value(); });
}

double largest_magnitude(const py::array& array) {
  const auto part = [values = reals_of(array)](Index begin, Index end) {
    return kernels().largest_magnitude(values, begin, end);
  };
  const auto merge = [](double& largest, double next) {
    largest = std::isnan(next) ? next : std::max(largest, next);
  };
  return compute([&] { return parallel_reduce(array.size(), 16 * light_block, part, merge); });
}

double weighted_sum(const Array<double>& values, const OptionalWeights& array) {
  const Weights weights = weights_of(array, values.size());
  const auto term = [=, terms = values.data()](Index at) { return weights[at] * terms[at]; };
  return parallel_sum(values.size(), light_block, term);
}

// For NumPy's passes over the rows, which release the GIL themselves.
void run_blocks(Index count, Index block, const py::function& visit) {
  parallel_blocks(count, block, [&](Index begin, Index end) {
    const WithGil held;
    call_python(visit, begin, end);
  });
}

void translate_bad_alloc(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::bad_alloc&) {
    py::set_error(PyExc_MemoryError, callback("exhausted")());
  }
}

}  // namespace

py::object callback(const char* name) { return callbacks[name]; }

Job open_job() {
  const auto monitor = [own = caller](const Progress& progress) {
    const WithGil held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (own) call_python(own->report, progress.stage, progress.done, progress.total);
  };
  const auto memory_limit = [] {
    const WithGil held;
    return call_python(callback("memory_limit")).cast<double>();
  };
  return Job({caller ? caller->threads : 1, monitor, memory_limit, overlap ? &*overlap : nullptr});
}

void bind_runtime(py::module_& module) {
  module.attr("callbacks") = callbacks = py::dict().release();
  bind_tuning(module);
  py::register_local_exception_translator(translate_bad_alloc);
  py::class_<Caller>(module, "Caller")
      .def(py::init([](int threads, py::object report) {
             return Caller{std::max(threads, 1), std::move(report)};
           }),
           "threads"_a, "report"_a)
      .def("__enter__", [](Caller& self) { self.outer = std::exchange(caller, &self); })
      .def("__exit__", [](Caller& self, const py::args&) { caller = self.outer; });
  module.def("run_blocks", run_blocks, "count"_a, "block"_a, "visit"_a, computes);
  module.def("supported_levels", supported_levels);
  module.def("load_kernels", load_kernels, "path"_a);
  module.def("largest_magnitude", largest_magnitude, "values"_a);
  module.def("weighted_sum", weighted_sum, "values"_a, "weights"_a, computes);
  module.attr("compiler") = __VERSION__;
  module.attr("eigen_version") =
      py::str("{}.{}.{}").format(EIGEN_WORLD_VERSION, EIGEN_MAJOR_VERSION, EIGEN_MINOR_VERSION);
}

}  // namespace bosket
