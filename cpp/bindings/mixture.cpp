#include "bindings/runtime.hpp"
#include "model/mixture/em.hpp"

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
  mixture.covariances = large_matrix(rows, columns);
  std::copy_n(covariances.data(), covariances.size(), mixture.covariances.data());
  return mixture;
}

Vector ridge_of(const Array<double>& array, Index dimensions) {
  require(array.size() == dimensions, "Expected a ridge for each column.");
  return Vector::Map(array.data(), dimensions);
}

py::tuple to_python(Mixture&& mixture) {
  return py::make_tuple(to_numpy(std::move(mixture.weights)), to_numpy(std::move(mixture.means)),
                        to_numpy(std::move(mixture.covariances)));
}

// Rows that keep their arrays alive.
struct MixtureRows : WeightedRows {
  MixtureRows(const py::array& rows, OptionalWeights array, Index first)
      : WeightedRows{dense_rows_of(rows), weights_of(array, rows.shape(0)), first},
        kept(rows, std::move(array)) {}
  std::pair<py::array, OptionalWeights> kept;
};

const Label* labels_of(const Array<Label>& labels, const MixtureRows& rows, const Matrix& centers) {
  const auto known = [&](Label label) { return label >= 0 && label < centers.rows(); };
  require(labels.size() == rows.table.rows && std::ranges::all_of(span_of(labels), known),
          "Expected a centre's number for each row.");
  return labels.data();
}

py::tuple from_labels(const MixtureRows& rows, const Array<Label>& labels,
                      const Array<double>& centers, const std::string& name,
                      const Array<double>& ridges) {
  const Matrix guesses = matrix_of(centers, rows.table.columns);
  const Covariance kind = kind_of(name);
  const auto moments = [&, given = labels_of(labels, rows, guesses)](const Matrix& origins) {
    return labelled_moments(rows, given, kind, origins);
  };
  const Vector ridge = ridge_of(ridges, guesses.cols());
  return to_python(compute([&] { return maximize(moments, guesses, kind, ridge).mixture; }));
}

py::tuple at_random(const MixtureRows& rows, Index gaussians, std::uint64_t seed,
                    const std::string& name, const Array<double>& ridges) {
  const Covariance kind = kind_of(name);
  const auto moments = [&](const Matrix& origins) {
    return random_moments(rows, Random(seed), kind, origins);
  };
  const Matrix guesses = Matrix::Zero(gaussians, rows.table.columns);
  const Vector ridge = ridge_of(ridges, guesses.cols());
  return to_python(compute([&] { return maximize(moments, guesses, kind, ridge).mixture; }));
}

py::tuple to_python(EmResult&& result) {
  return py::make_tuple(to_python(std::move(result.mixture)), result.log_likelihoods,
                        result.converged);
}

py::tuple run_em(const MixtureRows& rows, const Parameters& parameters, Index max_iter,
                 double tolerance, const Array<double>& ridges, double log_likelihood) {
  Mixture start = mixture_of(parameters, rows.table.columns);
  const auto expectation = [&](const Mixture& mixture, const Matrix& origins) {
    return expected_moments(rows, mixture, origins);
  };
  const Vector ridge = ridge_of(ridges, start.means.cols());
  return to_python(compute([&] {
    return em(expectation, std::move(start), {max_iter, tolerance, ridge, log_likelihood});
  }));
}

// The same for rows that lie in several processes. Their moments travel as one flat array, and a
// Python function supplies the sum of those.

py::array packed(const Moments& moments) {
  Vector flat(1 + moments.masses.size() + moments.firsts.size() + moments.seconds.size());
  flat << moments.log_likelihood, moments.masses, moments.firsts.reshaped<Eigen::RowMajor>(),
      moments.seconds.reshaped<Eigen::RowMajor>();
  return to_numpy(std::move(flat));
}

Moments unpacked(const Array<double>& flat, Moments moments) {
  require(flat.size() == 1 + moments.masses.size() + moments.firsts.size() + moments.seconds.size(),
          "Expected the moments of this mixture.");
  const double* next = flat.data();
  moments.log_likelihood = *next++;
  const auto fill = [&](auto& part) {
    std::copy_n(next, part.size(), part.data());
    next += part.size();
  };
  fill(moments.masses);
  fill(moments.firsts);
  fill(moments.seconds);
  return moments;
}

py::array expected_part(const MixtureRows& rows, const Parameters& parameters,
                        const Array<double>& about) {
  const Mixture mixture = mixture_of(parameters, rows.table.columns);
  const Matrix origins = matrix_of(about, rows.table.columns);
  require(origins.rows() == mixture.gaussians(), "Expected an origin for each Gaussian.");
  return packed(compute([&] { return expected_moments(rows, mixture, origins); }));
}

py::array labelled_part(const MixtureRows& rows, const Array<Label>& labels,
                        const std::string& name, const Array<double>& about) {
  const Matrix origins = matrix_of(about, rows.table.columns);
  const Label* given = labels_of(labels, rows, origins);
  return packed(compute([&] { return labelled_moments(rows, given, kind_of(name), origins); }));
}

py::array random_part(const MixtureRows& rows, std::uint64_t seed, const std::string& name,
                      const Array<double>& about) {
  const Matrix origins = matrix_of(about, rows.table.columns);
  return packed(
      compute([&] { return random_moments(rows, Random(seed), kind_of(name), origins); }));
}

py::tuple maximize_parts(const py::function& moments_about, const Array<double>& centers,
                         const std::string& name, const Array<double>& ridges) {
  const Matrix guesses = matrix_of(centers, centers.shape(1));
  const Covariance kind = kind_of(name);
  const auto moments = [&](const Matrix& origins) {
    const WithGil held;
    return unpacked(call_python(moments_about, to_numpy(Matrix(origins))),
                    {kind, origins.rows(), origins});
  };
  const Vector ridge = ridge_of(ridges, guesses.cols());
  return to_python(compute([&] { return maximize(moments, guesses, kind, ridge).mixture; }));
}

py::tuple em_on_parts(const py::function& expected, const Parameters& parameters, Index max_iter,
                      double tolerance, const Array<double>& ridges, double log_likelihood) {
  Mixture start = mixture_of(parameters, std::get<2>(parameters).shape(1));
  const auto expectation = [&](const Mixture& mixture, const Matrix& origins) {
    const WithGil held;
    return unpacked(call_python(expected, to_python(Mixture(mixture)), to_numpy(Matrix(origins))),
                    {mixture.kind, mixture.components(), origins});
  };
  const Vector ridge = ridge_of(ridges, start.means.cols());
  return to_python(compute([&] {
    return em(expectation, std::move(start), {max_iter, tolerance, ridge, log_likelihood});
  }));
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
    const py::object type = callback("CollapseError");
    py::set_error(type, type(collapse.component, collapse.column));
  }
}

}  // namespace

void bind_mixture(py::module_& module) {
  py::register_local_exception_translator(translate_collapse);
  py::class_<MixtureRows>(module, "MixtureRows")
      .def(py::init<const py::array&, OptionalWeights, Index>(), "rows"_a, "weights"_a,
           "first_row"_a = 0)
      .def("expected_moments", expected_part, "mixture"_a, "origins"_a)
      .def("labelled_moments", labelled_part, "labels"_a, "kind"_a, "origins"_a)
      .def("random_moments", random_part, "seed"_a, "kind"_a, "origins"_a)
      .def("from_labels", from_labels, "labels"_a, "centers"_a, "kind"_a, "ridge"_a)
      .def("at_random", at_random, "gaussians"_a, "seed"_a, "kind"_a, "ridge"_a)
      .def("em", run_em, "mixture"_a, "max_iter"_a, "tolerance"_a, "ridge"_a, "log_likelihood"_a)
      .def("posterior", run_posterior, "mixture"_a, "with_probabilities"_a)
      .def("precision_factors", factors, "mixture"_a);
  module.def("maximize", maximize_parts, "moments_about"_a, "guesses"_a, "kind"_a, "ridge"_a);
  module.def("em", em_on_parts, "expectation"_a, "mixture"_a, "max_iter"_a, "tolerance"_a,
             "ridge"_a, "log_likelihood"_a);
}

}  // namespace bosket
