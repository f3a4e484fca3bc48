#include "model/moments.hpp"

#include "base/parallel.hpp"
#include "kernels/table.hpp"

namespace bosket {
namespace {

using kernel::gaussian_block, kernel::gaussian_stride;

// A block of rows, and the part of each row's weight that goes to each component.
class Block {
 public:
  Block(const WeightedRows& rows, Index components)
      : weights_of_(rows.weights),
        components_(components),
        panel_(rows.table.columns * gaussian_stride),
        shares_(components * gaussian_stride),
        rows_{.table = rows.table, .panel = panel_.data()} {}

  // Calls visit() with each block of [begin, end) loaded in turn.
  template <class Visit>
  void sweep(Index begin, Index end, Visit visit) {
    for (rows_.first = begin; rows_.first < end; rows_.first += gaussian_block) {
      checkpoint();
      rows_.count = std::min(gaussian_block, end - rows_.first);
      kernels().fill_panel(rows_);
      for (Index at = 0; at < count(); ++at) weights_[at] = weights_of_[row(at)];
      std::fill(weights_ + count(), weights_ + gaussian_block, 0.0);
      visit();
    }
  }

  Index count() const { return rows_.count; }
  Index row(Index at) const { return rows_.first + at; }
  double weight(Index at) const { return weights_[at]; }
  double log_total(Index at) const { return log_totals_[at]; }
  double& share(Index component, Index at) { return shares_[component * gaussian_stride + at]; }

  void clear() { std::ranges::fill(shares_, 0.0); }
  void evaluate(const Densities& densities) { densities.evaluate(rows_, shares_.data()); }
  void share_out() {
    kernels().share_out(components_, count(), weights_, shares_.data(), log_totals_);
  }

  double log_likelihood() const {
    const auto weights = Eigen::ArrayXd::Map(weights_, count());
    const auto terms = weights * Eigen::ArrayXd::Map(log_totals_, count());
    const double total = terms.sum();
    // A row without weight may also be without density.
    return std::isnan(total) ? (weights > 0).select(terms, 0).sum() : total;
  }

  void add_to(Moments& moments, bool diagonal, const Matrix& origins) {
    for_each_gaussian(origins.rows(), moments.seconds.cols(), [&](Index at) {
      Buffer<double>& scratch = scratch_.local();
      if (!diagonal) {
        scratch.resize(gaussian_block * round_up(origins.cols(), kernel::column_run), 0.0);
      }
      kernels().add_moments(rows_, &share(at, 0),
                            {.origin = origins.row(at).data(),
                             .diagonal = diagonal,
                             .mass = &moments.masses[at],
                             .first = &moments.firsts(at, 0),
                             .second = &moments.seconds(at, 0)},
                            scratch.data());
    });
    for (Index at = origins.rows(); at < components_; ++at) {
      moments.masses[at] += Vector::Map(&share(at, 0), count()).sum();
    }
  }

 private:
  Weights weights_of_;
  Index components_;
  Buffer<double> panel_;
  Buffer<double> shares_;
  PerThread<Buffer<double>> scratch_;
  kernel::GaussianBlock rows_;
  alignas(64) double weights_[gaussian_block];
  alignas(64) double log_totals_[gaussian_block];
};

// share(block) fills in the block's shares, and returns its log-likelihood.
template <class Share>
Moments collect(const WeightedRows& rows, Covariance kind, Index components, const Matrix& origins,
                const Share& share) {
  const auto part = [&](Index begin, Index end) {
    Moments moments(kind, components, origins);
    Block block(rows, components);
    block.sweep(begin, end, [&] {
      moments.log_likelihood += share(block);
      block.add_to(moments, is_diagonal(kind), origins);
    });
    return moments;
  };
  // Every task has moments of its own, so large ones get fewer tasks. If that leaves fewer than
  // there are Gaussians, the threads share those instead.
  const Index each = origins.cols() * (is_diagonal(kind) ? 1 : origins.cols());
  const Index tasks = std::clamp<Index>((Index{1} << 24) / (each * components), 4, 64);
  const Index size = round_up(
      std::max(divide_up(rows.table.rows, tasks), block_for(origins.size())), gaussian_block);
  if (each > light_block && components >= std::max<Index>(8, rows.table.rows / size)) {
    return part(0, rows.table.rows);
  }
  std::vector<Moments> parts(divide_up(rows.table.rows, size));
  parallel_blocks(rows.table.rows, size,
                  [&](Index begin, Index end) { parts[begin / size] = part(begin, end); });
  Moments total(kind, components, origins);
  total.add(parts);
  return total;
}

}  // namespace

Moments::Moments(Covariance kind, Index components, const Matrix& origins)
    : masses(Vector::Zero(components)),
      firsts(Matrix::Zero(origins.rows(), origins.cols())),
      seconds(large_matrix(origins.rows(), (is_diagonal(kind) ? 1 : origins.cols()) *
                                               round_up(origins.cols(), kernel::column_run))) {
  for_each_gaussian(seconds.rows(), seconds.cols(), [&](Index at) { seconds.row(at).setZero(); });
}

void Moments::add(std::span<const Moments> others) {
  for (const Moments& other : others) {
    masses += other.masses;
    firsts += other.firsts;
    log_likelihood += other.log_likelihood;
  }
  parallel_blocks(seconds.size(), block_for(2 * std::ssize(others)), [&](Index begin, Index end) {
    for (const Moments& other : others) {
      Vector::Map(&seconds(begin), end - begin) +=
          Vector::Map(other.seconds.data() + begin, end - begin);
    }
  });
}

Moments expected_moments(const WeightedRows& rows, const Mixture& mixture, const Matrix& origins) {
  const Densities densities(mixture);
  return collect(rows, mixture.kind, mixture.components(), origins, [&](Block& block) {
    block.evaluate(densities);
    block.share_out();
    return block.log_likelihood();
  });
}

Moments labelled_moments(const WeightedRows& rows, const Label* labels, Covariance kind,
                         const Matrix& origins) {
  return collect(rows, kind, origins.rows(), origins, [&](Block& block) {
    block.clear();
    for (Index at = 0; at < block.count(); ++at) {
      block.share(labels[block.row(at)], at) = block.weight(at);
    }
    return 0.0;
  });
}

Moments random_moments(const WeightedRows& rows, Random random, Covariance kind,
                       const Matrix& origins) {
  return collect(rows, kind, origins.rows(), origins, [&](Block& block) {
    block.clear();
    Vector draws(origins.rows());
    for (Index at = 0; at < block.count(); ++at) {
      Random own = random.stream(rows.first_row + block.row(at));
      for (double& draw : draws) draw = 1 - own.uniform();
      draws *= block.weight(at) / draws.sum();
      for (Index each = 0; each < draws.size(); ++each) block.share(each, at) = draws[each];
    }
    return 0.0;
  });
}

Posterior posterior(const DenseRows& table, const Mixture& mixture, bool with_probabilities) {
  const Densities densities(mixture);
  const Index components = mixture.components();
  Posterior result{Buffer<Label>(table.rows), Buffer<double>(table.rows),
                   Matrix(table.rows, with_probabilities ? components : 0)};
  Stage stage("labelling", table.rows);
  parallel_blocks(table.rows, 8 * gaussian_block, [&](Index begin, Index end) {
    Block block({table}, components);
    block.sweep(begin, end, [&] {
      block.evaluate(densities);
      for (Index at = 0; at < block.count(); ++at) {
        Label likeliest = 0;
        double highest = -infinity;
        for (Label each = 0; each < components; ++each) {
          likeliest = block.share(each, at) > highest ? each : likeliest;
          highest = std::max(highest, block.share(each, at));
        }
        result.labels[block.row(at)] = likeliest < mixture.gaussians() ? likeliest : noise;
      }
      block.share_out();
      for (Index at = 0; at < block.count(); ++at) {
        result.log_densities[block.row(at)] = block.log_total(at);
        for (Index each = 0; each < result.probabilities.cols(); ++each) {
          result.probabilities(block.row(at), each) = block.share(each, at);
        }
      }
    });
    stage.advance(end - begin);
  });
  return result;
}

}  // namespace bosket
