#include "model/classes/classes.hpp"

#include "bindings/em.hpp"

namespace bosket {
namespace {

// The fields of bosket.model._classes_engine.Classes and Prior.
using Parameters = std::tuple<Array<double>, Array<double>, Array<double>, Array<double>>;
using Prior = std::tuple<Array<double>, double, Array<double>>;

// Answers that keep their arrays alive.
struct KeptAnswers {
  py::array numbers;
  OptionalWeights weights;
  Answers answers;
};

KeptAnswers answers_of(const Array<Label>& codes, const std::vector<Index>& levels,
                       const py::array& numbers, const OptionalWeights& weights) {
  const DenseRows table = dense_rows_of(numbers);
  const Index questions = std::ssize(levels);
  require(codes.size() == table.rows * questions, "Expected a code for each row and question.");
  require(std::ranges::all_of(levels, [](Index count) { return 0 < count && count < 1 << 20; }) &&
              std::reduce(levels.begin(), levels.end(), 256 * questions) < 1 << 30,
          "Expected the number of each question's levels.");
  for (Index row = 0; row < table.rows; ++row) {
    require(
        std::ranges::equal(span_of(codes).subspan(row * questions, questions), levels, std::less()),
        "Expected the codes of levels.");
  }
  const Weights own = weights_of(weights, table.rows);
  return {numbers, weights, compute([&] { return Answers(codes.data(), levels, table, own); })};
}

Classes classes_of(const Parameters& parameters, const Answers& answers) {
  const auto& [weights, probabilities, means, variances] = parameters;
  const Index count = weights.size();
  const auto matrix = [count](const Array<double>& values, Index rows) -> Matrix {
    require(count > 0 && values.size() == rows * count, "Expected a value for each class.");
    return Matrix::Map(values.data(), rows, count);
  };
  return {vector_of(weights), matrix(probabilities, answers.levels()),
          matrix(means, answers.numeric_columns()), matrix(variances, answers.numeric_columns())};
}

py::list em_each(const KeptAnswers& kept, const std::vector<Parameters>& parameters,
                 const Prior& given, Index max_iter, double tolerance) {
  const Answers& answers = kept.answers;
  const auto& [counts, rows, squares] = given;
  require(counts.size() == answers.levels() && squares.size() == answers.numeric_columns(),
          "Expected a prior for each level and numeric column.");
  const ClassPrior prior{vector_of(counts), rows, vector_of(squares)};
  std::vector<Classes> starts;
  for (const Parameters& each : parameters) starts.push_back(classes_of(each, answers));
  py::list outcomes;
  for (auto& [classes, history, converged] : run_each(std::ssize(starts), 1, [&](Index at) {
         return answers.fit(std::move(starts[at]), prior, {max_iter, tolerance});
       })) {
    const py::tuple estimates = py::make_tuple(
        to_numpy(std::move(classes.weights)), to_numpy(std::move(classes.probabilities)),
        to_numpy(std::move(classes.means)), to_numpy(std::move(classes.variances)));
    outcomes.append(py::make_tuple(estimates, history, converged));
  }
  return outcomes;
}

py::tuple posterior(const KeptAnswers& kept, const Parameters& parameters) {
  const Classes classes = classes_of(parameters, kept.answers);
  Answers::Posterior result = compute([&] { return kept.answers.posterior(classes); });
  return py::make_tuple(to_numpy(std::move(result.log_densities)),
                        to_numpy(std::move(result.probabilities)));
}

}  // namespace

void bind_classes(py::module_& module) {
  py::class_<KeptAnswers>(module, "Answers")
      .def(py::init(&answers_of), "codes"_a, "levels"_a, "numbers"_a, "weights"_a)
      .def("em_each", em_each, "starts"_a, "prior"_a, "max_iter"_a, "tolerance"_a)
      .def("posterior", posterior, "classes"_a);
}

}  // namespace bosket
