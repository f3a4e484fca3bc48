#include "bindings/runtime.hpp"
#include "model/em.hpp"

namespace bosket {
namespace {

// The fields of bosket.model._gaussians.Mixture.
using Parameters = std::tuple<std::string, Array<double>, Array<double>, Array<double>, double>;

Covariance kind_of(const std::string& name) {
  if (name == "full") return Covariance::full;
  if (name == "tied") return Covariance::tied;
  return name == "diag" ? Covariance::diagonal : Covariance::spherical;
}

Mixture mixture_of(const Parameters& parameters, Index dimensions) {
  const auto& [name, weights, means, covariances, noise_log_density] = parameters;
  Mixture mixture{.kind = kind_of(name),
                  .weights = Vector::Map(weights.data(), weights.size()),
                  .means = matrix_of(means, dimensions),
                  .noise_log_density = noise_log_density};
  const Index rows = Mixture::covariance_rows(mixture.kind, mixture.gaussians());
  const Index columns = Mixture::covariance_columns(mixture.kind, dimensions);
  const Index uniform = mixture.components() - mixture.gaussians();
  require(uniform == 0 || uniform == 1, "Expected a weight for each component.");
  require(covariances.size() == rows * columns, "The covariances do not suit covariance_type.");
  mixture.covariances = Matrix::Map(covariances.data(), rows, columns);
  return mixture;
}

py::tuple to_python(Mixture&& mixture) {
  return py::make_tuple(to_numpy(std::move(mixture.weights)), to_numpy(std::move(mixture.means)),
                        to_numpy(std::move(mixture.covariances)));
}

// Rows that keep their arrays alive.
struct MixtureRows : WeightedRows {
  MixtureRows(const py::array& rows, OptionalWeights array)
      : WeightedRows{dense_rows_of(rows), weights_of(array, rows.shape(0))},
        kept(rows, std::move(array)) {}
  std::pair<py::array, OptionalWeights> kept;
};

py::tuple from_labels(const MixtureRows& rows, const Array<Label>& labels,
                      const Array<double>& centers, const std::string& name, double ridge) {
  const Matrix guesses = matrix_of(centers, rows.table.columns);
  const auto known = [&](Label label) { return label >= 0 && label < guesses.rows(); };
  require(labels.size() == rows.table.rows && std::ranges::all_of(span_of(labels), known),
          "Expected a centre's number for each row.");
  const Covariance kind = kind_of(name);
  const auto moments = [&, given = labels.data()](const Matrix& origins) {
    return labelled_moments(rows, given, kind, origins);
  };
  return to_python(compute([&] { return maximize(moments, guesses, kind, ridge).mixture; }));
}

py::tuple at_random(const MixtureRows& rows, Index gaussians, std::uint64_t seed,
                    const std::string& name, double ridge) {
  const Covariance kind = kind_of(name);
  const auto moments = [&](const Matrix& origins) {
    return random_moments(rows, Random(seed), kind, origins);
  };
  const Matrix guesses = Matrix::Zero(gaussians, rows.table.columns);
  return to_python(compute([&] { return maximize(moments, guesses, kind, ridge).mixture; }));
}

py::tuple run_em(const MixtureRows& rows, const Parameters& parameters, Index max_iter,
                 double tolerance, double ridge, double log_likelihood) {
  const Mixture start = mixture_of(parameters, rows.table.columns);
  const auto expectation = [&](const Mixture& mixture, const Matrix& origins) {
    return expected_moments(rows, mixture, origins);
  };
  EmResult result =
      compute([&] { return em(expectation, start, {max_iter, tolerance, ridge, log_likelihood}); });
  return py::make_tuple(to_python(std::move(result.mixture)), result.log_likelihoods,
                        result.converged);
}

py::tuple run_posterior(const MixtureRows& rows, const Parameters& parameters,
                        bool with_probabilities) {
  const Mixture mixture = mixture_of(parameters, rows.table.columns);
  Posterior result = compute([&] { return posterior(rows.table, mixture, with_probabilities); });
  return py::make_tuple(to_numpy(std::move(result.labels)),
                        to_numpy(std::move(result.log_densities)),
                        to_numpy(std::move(result.probabilities)));
}

py::array factors(const MixtureRows& rows, const Parameters& parameters) {
  const Mixture mixture = mixture_of(parameters, rows.table.columns);
  return to_numpy(compute([&] { return precision_factors(mixture); }));
}

void translate_collapse(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Collapse& collapse) {
    const py::object type = py::module_::import("bosket.model._gaussians").attr("CollapseError");
    py::set_error(type, type(collapse.component, collapse.column));
  }
}

}  // namespace

void bind_mixture(py::module_& module) {
  py::register_local_exception_translator(translate_collapse);
  py::class_<MixtureRows>(module, "MixtureRows")
      .def(py::init<const py::array&, OptionalWeights>(), "rows"_a, "weights"_a)
      .def("from_labels", from_labels, "labels"_a, "centers"_a, "kind"_a, "ridge"_a)
      .def("at_random", at_random, "gaussians"_a, "seed"_a, "kind"_a, "ridge"_a)
      .def("em", run_em, "mixture"_a, "max_iter"_a, "tolerance"_a, "ridge"_a, "log_likelihood"_a)
      .def("posterior", run_posterior, "mixture"_a, "with_probabilities"_a)
      .def("precision_factors", factors, "mixture"_a);
}

}  // namespace bosket
