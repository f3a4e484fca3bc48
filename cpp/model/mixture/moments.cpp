#include "model/mixture/moments.hpp"

#include "model/em_block.hpp"
#include "model/mixture/gaps.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

using kernel::gaussian_block, kernel::gaussian_stride;

// A block of rows, and the part of each row's weight that goes to each component.
class Responsibilities : public EmBlock {
 public:
  Responsibilities(const WeightedRows& rows, Index components)
      : EmBlock(rows.weights),
        has_gaps_(rows.has_gaps),
        components_(components),
        panel_(rows.table.columns * gaussian_stride),
        values_(components * gaussian_stride),
        rows_{.table = rows.table, .panel = panel_.data()} {}

  // Calls visit() with each block of [begin, end) loaded in turn.
  template <class Visit>
  void sweep(Index begin, Index end, Visit visit) {
    for_each_block(begin, end, [&] {
      rows_.first = row(0), rows_.count = count();
      kernels().fill_panel(rows_);
      if (has_gaps_) gaps_.find(rows_);
      visit();
    });
  }

  double& responsibility(Index component, Index at) {
    return values_[component * gaussian_stride + at];
  }

  void clear() { std::ranges::fill(values_, 0.0); }
  void evaluate(const Densities& densities) {
    densities_ = &densities;
    gaps_.any() ? gaps_.evaluate(densities, values_.data())
                : densities.evaluate(rows_, values_.data());
  }
  void softmax() { share_out(components_, values_.data()); }

  void add_to(Moments& moments, bool diagonal, const Matrix& origins) {
    const bool completes = gaps_.any() && densities_;  // for one Gaussian after another
    for_each_gaussian(origins.rows(), completes ? 0 : moments.seconds.cols(), [&](Index at) {
      const kernel::GaussianBlock& rows =
          completes ? gaps_.expected(densities_->gaussian(at), &responsibility(at, 0),
                                     &moments.seconds(at, 0))
                    : rows_;
      Buffer<double>& scratch = scratch_.local();
      if (!diagonal &&
          (origins.cols() >= tuning::packed_moments || origins.cols() > kernel::most_unpacked)) {
        scratch.resize(gaussian_block * round_up(origins.cols(), kernel::column_run), 0.0);
      }
      kernels().add_moments(rows, &responsibility(at, 0),
                            {.origin = origins.row(at).data(),
                             .diagonal = diagonal,
                             .mass = &moments.masses[at],
                             .first = &moments.firsts(at, 0),
                             .second = &moments.seconds(at, 0)},
                            scratch.data());
    });
    for (Index at = origins.rows(); at < components_; ++at) {
      moments.masses[at] += Vector::Map(&responsibility(at, 0), count()).sum();
    }
  }

 private:
  bool has_gaps_;
  Gaps gaps_;
  const Densities* densities_ = nullptr;  // the last to be evaluated
  Index components_;
  Buffer<double> panel_;
  Buffer<double> values_;
  PerThread<Buffer<double>> scratch_;
  kernel::GaussianBlock rows_;
};

// assign(block) fills in the block's shares, and returns its log-likelihood.
template <class Assign>
Moments collect(const WeightedRows& rows, Covariance kind, Index components, const Matrix& origins,
                const Assign& assign) {
  const auto part = [&](Index begin, Index end) {
    Moments moments(kind, components, origins);
    Responsibilities block(rows, components);
    block.sweep(begin, end, [&] {
      moments.log_likelihood += assign(block);
      block.add_to(moments, kind.diagonal(), origins);
    });
    return moments;
  };
  // Every task has moments of its own, which cost as much as some rows for each column. Large ones
  // get fewer tasks, within which the Gaussians run in parallel.
  const Index width = kind.diagonal() ? 1 : origins.cols(), numbers = origins.size() * width;
  const Index tasks = std::clamp<Index>((Index{1} << 24) / numbers, 4, 256);
  const Index size = std::max({divide_up(rows.table.rows, tasks), block_for(origins.size()),
                               std::min<Index>(32 * width, 2048)});
  return parallel_reduce(rows.table.rows, round_up(size, gaussian_block), part, add_up);
}

}  // namespace

Moments::Moments(Covariance kind, Index components, const Matrix& origins)
    : masses(Vector::Zero(components)),
      firsts(Matrix::Zero(origins.rows(), origins.cols())),
      seconds(large_matrix(origins.rows(), (kind.diagonal() ? 1 : origins.cols()) *
                                               round_up(origins.cols(), kernel::column_run))) {
  for_each_gaussian(seconds.rows(), seconds.cols(), [&](Index at) { seconds.row(at).setZero(); });
}

void Moments::operator+=(const Moments& other) {
  masses += other.masses;
  firsts += other.firsts;
  log_likelihood += other.log_likelihood;
  for_each_gaussian(seconds.rows(), seconds.cols(),
                    [&](Index at) { seconds.row(at) += other.seconds.row(at); });
}

Moments expected_moments(const WeightedRows& rows, const Mixture& mixture, const Matrix& origins) {
  const Densities densities(mixture);
  return collect(rows, mixture.kind, mixture.components(), origins, [&](Responsibilities& block) {
    block.evaluate(densities);
    block.softmax();
    return block.log_likelihood();
  });
}

Moments labelled_moments(const WeightedRows& rows, const Label* labels, Covariance kind,
                         const Matrix& origins) {
  return collect(rows, kind, origins.rows(), origins, [&](Responsibilities& block) {
    block.clear();
    for (Index at = 0; at < block.count(); ++at) {
      block.responsibility(labels[block.row(at)], at) = block.weight(at);
    }
    return 0.0;
  });
}

Moments random_moments(const WeightedRows& rows, Random random, Covariance kind,
                       const Matrix& origins) {
  return collect(rows, kind, origins.rows(), origins, [&](Responsibilities& block) {
    block.clear();
    Vector draws(origins.rows());
    for (Index at = 0; at < block.count(); ++at) {
      Random own = random.stream(rows.first_row + block.row(at));
      for (double& draw : draws) draw = 1 - own.uniform();
      draws *= block.weight(at) / draws.sum();
      for (Index each = 0; each < draws.size(); ++each)
        block.responsibility(each, at) = draws[each];
    }
    return 0.0;
  });
}

Eigen::Array3d log_likelihoods(const WeightedRows& rows, const Mixture& mixture) {
  const Densities densities(mixture);
  const auto part = [&](Index begin, Index end) {
    Eigen::Array3d sums = Eigen::Array3d::Zero();
    Responsibilities block(rows, mixture.components());
    block.sweep(begin, end, [&] {
      block.evaluate(densities);
      for (Index at = 0; at < block.count(); ++at) {
        double highest = -infinity;
        for (Index each = 0; each < mixture.components(); ++each) {
          highest = std::max(highest, block.responsibility(each, at));
        }
        if (block.weight(at) > 0) sums[1] += block.weight(at) * highest;
        sums[2] += block.weight(at);
      }
      block.softmax();
      sums[0] += block.log_likelihood();
    });
    return sums;
  };
  return parallel_reduce(rows.table.rows, 8 * gaussian_block, part, add_up);
}

Posterior posterior(const WeightedRows& rows, const Densities& densities, bool with_probabilities) {
  const DenseRows& table = rows.table;
  const Mixture& mixture = densities.mixture();
  const Index components = mixture.components();
  Posterior result{Buffer<Label>(table.rows), Buffer<double>(table.rows),
                   Matrix(table.rows, with_probabilities ? components : 0)};
  Stage stage("labelling", table.rows);
  parallel_blocks(table.rows, 8 * gaussian_block, [&](Index begin, Index end) {
    Responsibilities block({.table = table, .has_gaps = rows.has_gaps}, components);
    block.sweep(begin, end, [&] {
      block.evaluate(densities);
      for (Index at = 0; at < block.count(); ++at) {
        Label likeliest = 0;
        double highest = -infinity;
        for (Label each = 0; each < components; ++each) {
          likeliest = block.responsibility(each, at) > highest ? each : likeliest;
          highest = std::max(highest, block.responsibility(each, at));
        }
        result.labels[block.row(at)] = likeliest < mixture.gaussians() ? likeliest : noise;
      }
      block.softmax();
      for (Index at = 0; at < block.count(); ++at) {
        result.log_densities[block.row(at)] = block.log_totals()[at];
        for (Index each = 0; each < result.probabilities.cols(); ++each) {
          result.probabilities(block.row(at), each) = block.responsibility(each, at);
        }
      }
    });
    stage.advance(end - begin);
  });
  return result;
}

}  // namespace bosket
