#include "model/classes/classes.hpp"

#include <numbers>

#include "model/em_block.hpp"
#include "runtime/parallel.hpp"

namespace bosket {
namespace {

using kernel::gaussian_block, kernel::gaussian_stride;

// Tables by bundle value hold the classes in whole pairs, which fill a vector register.
Index padded(Index classes) { return round_up(classes, 2); }

// Calls body(first, run) for runs of the padded classes, where `run` is a fixed array of zeros.
template <class Body>
void for_each_run(Index classes, const Body& body) {
  for (Index first = 0; first < classes; first += 8) {
    const Index rest = padded(classes) - first;
    if (rest == 2) body(first, Eigen::Array<double, 2, 1>::Zero().eval());
    if (rest == 4) body(first, Eigen::Array<double, 4, 1>::Zero().eval());
    if (rest == 6) body(first, Eigen::Array<double, 6, 1>::Zero().eval());
    if (rest >= 8) body(first, Eigen::Array<double, 8, 1>::Zero().eval());
  }
}

}  // namespace

// What the M step needs of some rows. Those of numeric columns are about the classes' means.
struct Answers::Sums {
  Vector masses;
  Matrix by_value, known, firsts, seconds;
  double log_likelihood = 0;

  void operator+=(const Sums& other) {
    masses += other.masses, by_value += other.by_value, log_likelihood += other.log_likelihood;
    known += other.known, firsts += other.firsts, seconds += other.seconds;
  }
};

// A block of rows, and the part of each row's weight that goes to each class.
class Answers::Block : public EmBlock {
 public:
  Block(const Answers& answers, const Classes& classes, const Matrix& log_probabilities,
        Weights weights)
      : EmBlock(weights),
        answers_(answers),
        classes_(classes),
        logs_(log_probabilities),
        shares_(Matrix::Zero(logs_.cols(), gaussian_stride)),
        numbers_(answers.numeric_columns(), gaussian_block),
        known_(answers.numeric_columns(), gaussian_block) {}

  // The E step on each block of [begin, end) in turn, followed by visit().
  template <class Visit>
  void sweep(Index begin, Index end, const Visit& visit) {
    for_each_block(begin, end, [&] {
      evaluate_answers();
      evaluate_numbers();
      share_out(size(), shares_.data());
      visit();
    });
  }

  auto shares() const { return shares_.topLeftCorner(size(), count()); }

  void add_to(Sums& sums) const {
    sums.log_likelihood += log_likelihood();
    sums.masses += shares().rowwise().sum();
    for_each_run(size(), [&]<class Run>(Index first, Run run) {
      const Index stride = logs_.cols();
      double* const table = sums.by_value.data() + first;
      for (Index at = 0; at < count(); ++at) {
        for (Index each = 0; each < run.size(); ++each) run[each] = shares_(first + each, at);
        for (const Index value : values_of(at)) Run::Map(table + value * stride) += run;
      }
    });
    for (Index column = 0; column < numbers_.rows(); ++column) {
      for (Index each = 0; each < size(); ++each) {
        const auto shares = shares_.row(each).head(count()).array() * known(column);
        sums.known(column, each) += shares.sum();
        sums.firsts(column, each) += (shares * offsets(column, each)).sum();
        sums.seconds(column, each) += (shares * offsets(column, each).square()).sum();
      }
    }
  }

 private:
  using Row = Eigen::Array<double, 1, Eigen::Dynamic>;

  Index size() const { return classes_.weights.size(); }
  std::span<const std::int32_t> values_of(Index at) const {
    const std::size_t bundles = answers_.bundles_.size();
    return {answers_.values_.data() + row(at) * bundles, bundles};
  }
  Eigen::Map<const Row> known(Index column) const { return {known_.row(column).data(), count()}; }
  auto offsets(Index column, Index each) const
      -> decltype(std::declval<Eigen::Map<const Row>>() - 0.0) {
    return Eigen::Map<const Row>(numbers_.row(column).data(), count()) -
           classes_.means(column, each);
  }

  void evaluate_answers() {
    for_each_run(size(), [&]<class Run>(Index first, Run priors) {
      const Index stride = logs_.cols();
      const double* const table = logs_.data() + first;
      priors = Run::Map(table + answers_.values() * stride);
      for (Index at = 0; at < count(); ++at) {
        Run sum = priors;
        for (const Index value : values_of(at)) sum += Run::Map(table + value * stride);
        for (Index each = 0; each < sum.size(); ++each) shares_(first + each, at) = sum[each];
      }
    });
  }

  void evaluate_numbers() {
    for (Index column = 0; column < numbers_.rows(); ++column) {
      for (Index at = 0; at < count(); ++at) {
        const double value = answers_.numbers_(row(at), column);
        known_(column, at) = !std::isnan(value);
        numbers_(column, at) = std::isnan(value) ? classes_.means(column, 0) : value;
      }
      for (Index each = 0; each < size(); ++each) {
        const double variance = classes_.variances(column, each);
        const double log_scale = std::log(2 * std::numbers::pi * variance) / 2;
        shares_.row(each).head(count()).array() -=
            known(column) * (offsets(column, each).square() * (0.5 / variance) + log_scale);
      }
    }
  }

  const Answers& answers_;
  const Classes& classes_;
  const Matrix& logs_;
  Matrix shares_, numbers_, known_;
};

Answers::Answers(const Label* codes, std::vector<Index> levels, DenseRows numbers, Weights weights)
    : first_levels_{0}, numbers_(numbers), weights_(weights) {
  // A bundle's table is filled in each step, and should stay in the nearest cache.
  const Index questions = std::ssize(levels), most = std::min<Index>(numbers.rows / 8, 256);
  for (Index at = 0; at < questions; ++at) {
    first_levels_.push_back(first_levels_.back() + levels[at]);
    if (at == 0 || bundles_.back().size * (levels[at] + 1) > most) {
      bundles_.push_back({at, at, values(), 1});
    }
    bundles_.back().end = at + 1;
    bundles_.back().size *= levels[at] + 1;
  }
  values_.resize(numbers.rows * bundles_.size());
  parallel_each(numbers.rows, block_for(questions), [&](Index row) {
    std::int32_t* out = values_.data() + row * bundles_.size();
    for (const Bundle& bundle : bundles_) {
      Index value = 0;
      for (Index at = bundle.begin; at < bundle.end; ++at) {
        const Label code = codes[row * questions + at];
        value = value * (levels[at] + 1) + (code < 0 ? levels[at] : code);
      }
      *out++ = static_cast<std::int32_t>(bundle.first + value);
    }
  });
}

// A row for each value of each bundle, and then one for the classes' weights. A bundle's rows grow
// in place by a digit at a time.
Matrix Answers::log_probabilities(const Classes& classes) const {
  const Index count = classes.weights.size(), stride = padded(count);
  Matrix logs = Matrix::Zero(levels(), stride), table = Matrix::Zero(values() + 1, stride);
  for (Index level = 0; level < levels(); ++level) {
    const auto own = classes.probabilities.row(level);
    if (own.any()) logs.row(level).head(count) = own.array().log();
  }
  for (const Bundle& bundle : bundles_) {
    double* const rows = &table(bundle.first, 0);
    for (Index at = bundle.end - 1, size = stride; at >= bundle.begin; --at) {
      std::copy_n(rows, size, rows + levels_of(at) * size);
      for (Index level = levels_of(at) - 1; level >= 0; --level) {
        Matrix::Map(rows + level * size, size / stride, stride) =
            Matrix::Map(rows, size / stride, stride).rowwise() +
            logs.row(first_levels_[at] + level);
      }
      size *= levels_of(at) + 1;
    }
  }
  table.row(values()).head(count) = classes.weights.array().log();
  return table;
}

// The other way: a bundle's rows are folded up by a digit at a time.
Matrix Answers::level_counts(Matrix by_value, Index classes) const {
  const Index stride = by_value.cols();
  Matrix counts(levels(), classes);
  for (const Bundle& bundle : bundles_) {
    for (Index at = bundle.begin, size = bundle.size; at < bundle.end; ++at) {
      size /= levels_of(at) + 1;
      const auto rows = [&](Index digit) { return &by_value(bundle.first + digit * size, 0); };
      for (Index level = 0; level < levels_of(at); ++level) {
        counts.row(first_levels_[at] + level) =
            Matrix::Map(rows(level), size, stride).leftCols(classes).colwise().sum();
      }
      for (Index digit = 1; digit <= levels_of(at); ++digit) {
        Vector::Map(rows(0), size * stride) += Vector::Map(rows(digit), size * stride);
      }
    }
  }
  return counts;
}

double Answers::step(Classes& classes, const ClassPrior& prior) const {
  const Index count = classes.weights.size();
  const Matrix logs = log_probabilities(classes), zeros = Matrix::Zero(numeric_columns(), count);
  const auto part = [&](Index begin, Index end) {
    Sums sums{Vector::Zero(count), Matrix::Zero(values(), logs.cols()), zeros, zeros, zeros};
    Block block(*this, classes, logs, weights_);
    block.sweep(begin, end, [&] { block.add_to(sums); });
    return sums;
  };
  const Index rows = std::max({Index{4096}, values(), divide_up(numbers_.rows, 256)});
  Sums sums = parallel_reduce(numbers_.rows, round_up(rows, gaussian_block), part, add_up);

  classes.weights = sums.masses / sums.masses.sum();
  classes.probabilities = level_counts(std::move(sums.by_value), count);
  classes.probabilities.colwise() += prior.level_counts;
  for (Index at = 0; at + 1 < std::ssize(first_levels_); ++at) {
    auto question = classes.probabilities.middleRows(first_levels_[at], levels_of(at)).array();
    question.rowwise() /= question.colwise().sum().eval();
  }
  const auto known = sums.known.array(), firsts = sums.firsts.array();
  const Matrix shifts = (known > 0).select(firsts / known, 0);
  classes.means += shifts;
  classes.variances = ((sums.seconds.array() - firsts * shifts.array()).max(0.0).colwise() +
                       prior.squares.array()) /
                      (known + prior.rows);
  return sums.log_likelihood / sums.masses.sum();
}

EmResult<Classes> Answers::fit(Classes start, const ClassPrior& prior,
                               const EmOptions& options) const {
  return em(std::move(start), options, [&](Classes& classes) { return step(classes, prior); });
}

Answers::Posterior Answers::posterior(const Classes& classes) const {
  const Matrix logs = log_probabilities(classes);
  Posterior result{Buffer<double>(numbers_.rows), Matrix(numbers_.rows, classes.weights.size())};
  parallel_blocks(numbers_.rows, 8 * gaussian_block, [&](Index begin, Index end) {
    Block block(*this, classes, logs, {});
    block.sweep(begin, end, [&] {
      const Index first = block.row(0), count = block.count();
      Vector::Map(&result.log_densities[first], count) = block.log_totals();
      result.probabilities.middleRows(first, count) = block.shares().transpose();
    });
  });
  return result;
}

}  // namespace bosket
