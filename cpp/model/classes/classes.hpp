// Latent classes (Lazarsfeld and Henry 1968; Goodman 1974): within a class the columns are
// independent, so a missing answer is just left out.
#pragma once

#include "linalg/matrix.hpp"
#include "model/em.hpp"

namespace bosket {

// Each matrix has a column for each class.
struct Classes {
  Vector weights;
  Matrix probabilities;  // a row for each level of each question; one of zeros counts as missing
  Matrix means;          // a row for each numeric column
  Matrix variances;
};

// What the M step adds to the rows of each class, so that no estimate reaches zero.
struct ClassPrior {
  Vector level_counts;
  double rows;     // in each numeric column,
  Vector squares;  // with this sum of squared deviations
};

// The rows of a table. Neighbouring questions are coded as one *bundle*, whose values are the
// combinations of their answers: a pass then reads a fraction of the cells.
class Answers {
 public:
  // `codes` has a column for each question, with -1 for missing, and `numbers` has NaN for that.
  // `numbers` and `weights` must outlive this.
  Answers(const Label* codes, std::vector<Index> levels, DenseRows numbers, Weights weights);

  Index levels() const { return first_levels_.back(); }
  Index numeric_columns() const { return numbers_.columns; }

  EmResult<Classes> fit(Classes start, const ClassPrior& prior, const EmOptions& options) const;

  struct Posterior {
    Buffer<double> log_densities;
    Matrix probabilities;
  };
  Posterior posterior(const Classes& classes) const;

 private:
  struct Bundle {
    Index begin, end;  // its questions; the last is the lowest digit, and missing the highest value
    Index first, size;  // its stretch of all bundles' values
  };
  struct Sums;
  class Block;

  Index values() const {
    return bundles_.empty() ? 0 : bundles_.back().first + bundles_.back().size;
  }
  Index levels_of(Index question) const {
    return first_levels_[question + 1] - first_levels_[question];
  }
  Matrix log_probabilities(const Classes& classes) const;
  Matrix level_counts(Matrix by_value, Index classes) const;
  double step(Classes& classes, const ClassPrior& prior) const;

  std::vector<Index> first_levels_;  // of each question, and then their total
  std::vector<Bundle> bundles_;
  Buffer<std::int32_t> values_;  // by row and bundle
  DenseRows numbers_;
  Weights weights_;
};

}  // namespace bosket
