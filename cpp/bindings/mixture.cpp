#include <variant>

#include "bindings/em.hpp"
#include "model/mixture/agglomeration.hpp"
#include "model/mixture/maximization.hpp"

namespace bosket {
namespace {

// The fields of bosket.model._gaussians.Mixture.
using Parameters =
    std::tuple<std::string, Array<double>, Array<double>, Array<double>, Array<double>>;

Covariance kind_of(const std::string& name) {
  require(name.size() == 3, "Expected the three letters of a covariance model.");
  return {name[0], name[1], name[1] == 'I' ? 'I' : name[2]};
}

Mixture mixture_of(const Parameters& parameters, Index dimensions) {
  const auto& [name, weights, means, covariances, noise_log_widths] = parameters;
  Mixture mixture{.kind = kind_of(name),
                  .weights = vector_of(weights),
                  .means = matrix_of(means, dimensions),
                  .noise_log_widths = vector_of(noise_log_widths)};
  const Index rows = Mixture::covariance_rows(mixture.kind, mixture.gaussians());
  const Index columns = Mixture::covariance_columns(mixture.kind, dimensions);
  const Index uniform = mixture.components() - mixture.gaussians();
  require(uniform == 0 || uniform == 1, "Expected a weight for each component.");
  require(uniform == 0 || noise_log_widths.size() == dimensions, "Expected the box of the noise.");
  require(covariances.size() == rows * columns, "The covariances do not suit covariance_type.");
  mixture.covariances = large_matrix(rows, columns);
  std::copy_n(covariances.data(), covariances.size(), mixture.covariances.data());
  return mixture;
}

Vector ridge_of(const Array<double>& array, Index dimensions) {
  require(array.size() == dimensions, "Expected a ridge for each column.");
  return vector_of(array);
}

py::tuple to_python(Mixture&& mixture) {
  return py::make_tuple(to_numpy(std::move(mixture.weights)), to_numpy(std::move(mixture.means)),
                        to_numpy(std::move(mixture.covariances)));
}

py::tuple to_python(EmResult<Mixture>&& result) {
  return py::make_tuple(to_python(std::move(result.model)), result.log_likelihoods,
                        result.converged);
}

py::object to_python(const Collapse& collapse) {
  return callback("CollapseError")(collapse.component, collapse.column);
}

// As run_each, with a CollapseError in the place of each run that collapses.
template <class Run>
py::list outcomes(Index count, double bytes_each, const Run& run) {
  using Outcome = std::variant<decltype(run(count)), Collapse>;
  const auto attempt = [&](Index at) -> Outcome {
    try {
      return run(at);
    } catch (const Collapse& collapse) {
      return collapse;
    }
  };
  py::list found;
  for (Outcome& outcome : run_each(count, bytes_each, attempt)) {
    std::visit([&](auto& each) { found.append(to_python(std::move(each))); }, outcome);
  }
  return found;
}

// Rows that keep their arrays alive.
struct MixtureRows : WeightedRows {
  MixtureRows(const py::array& rows, OptionalWeights array, Index first, bool gaps)
      : WeightedRows{dense_rows_of(rows), weights_of(array, rows.shape(0)), first, gaps},
        kept(rows, std::move(array)) {}
  std::pair<py::array, OptionalWeights> kept;
};

const Label* labels_of(const Array<Label>& labels, const MixtureRows& rows, const Matrix& centers) {
  const auto known = [&](Label label) { return label >= 0 && label < centers.rows(); };
  require(labels.size() == rows.table.rows && std::ranges::all_of(span_of(labels), known),
          "Expected a centre's number for each row.");
  return labels.data();
}

// The estimates of each kind, or its Collapse.
py::list from_labels(const MixtureRows& rows, const Array<Label>& labels,
                     const Array<double>& centers, const std::vector<std::string>& names,
                     const Array<double>& ridges) {
  const Matrix guesses = matrix_of(centers, rows.table.columns);
  const Label* given = labels_of(labels, rows, guesses);
  const Vector ridge = ridge_of(ridges, guesses.cols());
  std::vector<Covariance> kinds;
  std::ranges::transform(names, std::back_inserter(kinds), kind_of);
  return outcomes(std::ssize(kinds), 1, [&](Index at) {
    const auto moments = [&](const Matrix& origins) {
      return labelled_moments(rows, given, kinds[at], origins);
    };
    return maximize(moments, guesses, kinds[at], ridge).mixture;
  });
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

std::vector<Mixture> mixtures_of(const std::vector<Parameters>& parameters, Index dimensions) {
  std::vector<Mixture> mixtures;
  for (const Parameters& each : parameters) mixtures.push_back(mixture_of(each, dimensions));
  return mixtures;
}

py::list em_each(const MixtureRows& rows, const std::vector<Parameters>& parameters, Index max_iter,
                 double tolerance, const Array<double>& ridges, double log_likelihood) {
  std::vector<Mixture> starts = mixtures_of(parameters, rows.table.columns);
  const auto expectation = [&](const Mixture& mixture, const Matrix& origins) {
    return expected_moments(rows, mixture, origins);
  };
  const Vector ridge = ridge_of(ridges, rows.table.columns);
  Index largest = 1;
  for (const Mixture& start : starts) largest = std::max(largest, start.covariances.size());
  return outcomes(std::ssize(starts), 80.0 * largest, [&](Index at) {
    EmResult<Mixture> run = fit_mixture(expectation, std::move(starts[at]), ridge,
                                        {max_iter, tolerance, log_likelihood});
    precision_factors(run.model);  // the last M step may have collapsed too
    return run;
  });
}

// A row for each mixture; NaN for one that has collapsed.
py::array each_log_likelihoods(const MixtureRows& rows, const std::vector<Parameters>& parameters) {
  const std::vector<Mixture> mixtures = mixtures_of(parameters, rows.table.columns);
  Matrix sums = Matrix::Constant(std::ssize(mixtures), 3, std::nan(""));
  compute([&] {
    parallel_for(sums.rows(), [&](Index at) {
      try {
        sums.row(at) = log_likelihoods(rows, mixtures[at]);
      } catch (const Collapse&) {
      }
    });
  });
  return to_numpy(std::move(sums));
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
    return fit_mixture(expectation, std::move(start), ridge, {max_iter, tolerance, log_likelihood});
  }));
}

// A mixture with its covariances factored, for any number of predictions.
struct FactoredMixture {
  explicit FactoredMixture(const Parameters& parameters)
      : mixture(mixture_of(parameters, dense_rows_of(std::get<2>(parameters)).columns)),
        densities(compute([&] { return Densities(mixture); })) {}
  FactoredMixture(const FactoredMixture&) = delete;

  const Mixture mixture;
  const Densities densities;
};

py::tuple run_posterior(const FactoredMixture& model, const MixtureRows& rows,
                        bool with_probabilities) {
  require(rows.table.columns == model.mixture.dimensions(), "Expected the mixture's columns.");
  Posterior result = compute([&] { return posterior(rows, model.densities, with_probabilities); });
  return py::make_tuple(to_numpy(std::move(result.labels)),
                        to_numpy(std::move(result.log_densities)),
                        to_numpy(std::move(result.probabilities)));
}

py::array factors(const MixtureRows& rows, const Parameters& parameters) {
  const Mixture mixture = mixture_of(parameters, rows.table.columns);
  return to_numpy(compute([&] { return precision_factors(mixture); }));
}

py::array agglomerate(const Array<double>& table) {
  Matrix rows = matrix_of(table, dense_rows_of(table).columns);
  return to_numpy(compute([&] { return agglomerate_gaussians(std::move(rows)); }));
}

void translate_collapse(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Collapse& collapse) {
    py::set_error(callback("CollapseError"), to_python(collapse));
  }
}

}  // namespace

void bind_mixture(py::module_& module) {
  py::register_local_exception_translator(translate_collapse);
  py::class_<MixtureRows>(module, "MixtureRows")
      .def(py::init<const py::array&, OptionalWeights, Index, bool>(), "rows"_a, "weights"_a,
           "first_row"_a = 0, "has_gaps"_a = false)
      .def("expected_moments", expected_part, "mixture"_a, "origins"_a)
      .def("labelled_moments", labelled_part, "labels"_a, "kind"_a, "origins"_a)
      .def("random_moments", random_part, "seed"_a, "kind"_a, "origins"_a)
      .def("from_labels", from_labels, "labels"_a, "centers"_a, "kinds"_a, "ridge"_a)
      .def("at_random", at_random, "gaussians"_a, "seed"_a, "kind"_a, "ridge"_a)
      .def("log_likelihoods", each_log_likelihoods, "mixtures"_a)
      .def("em_each", em_each, "starts"_a, "max_iter"_a, "tolerance"_a, "ridge"_a,
           "log_likelihood"_a)
      .def("precision_factors", factors, "mixture"_a);
  py::class_<FactoredMixture>(module, "FactoredMixture")
      .def(py::init<const Parameters&>(), "mixture"_a)
      .def("posterior", run_posterior, "rows"_a, "with_probabilities"_a);
  module.def("agglomerate_gaussians", agglomerate, "rows"_a);
  module.def("maximize", maximize_parts, "moments_about"_a, "guesses"_a, "kind"_a, "ridge"_a);
  module.def("em", em_on_parts, "expectation"_a, "mixture"_a, "max_iter"_a, "tolerance"_a,
             "ridge"_a, "log_likelihood"_a);
}

}  // namespace bosket
