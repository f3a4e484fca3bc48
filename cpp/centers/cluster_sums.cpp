#include "centers/cluster_sums.hpp"

namespace bosket {
namespace {

constexpr double least_normal = std::numeric_limits<double>::min();

// From this weight on, only values that are too small to square can underflow in a product.
constexpr double safe_weight = 1e-140;

constexpr Index packed_scalars = 5;

}  // namespace

Moves initial_moves(RowIds rows, const Label* labels) {
  Moves moves(divide_up(std::ssize(rows), light_block));
  parallel_blocks(std::ssize(rows), light_block, [&](Index begin, Index end) {
    std::vector<Move>& list = moves[begin / light_block];
    list.resize(end - begin);
    for (Index at = begin; at < end; ++at) list[at - begin] = {rows[at], noise, labels[at]};
  });
  return moves;
}

ClusterTotals::ClusterTotals(Index clusters, Index dimensions, bool spherical)
    : high_(Matrix::Zero(clusters, dimensions)),
      low_(Matrix::Zero(clusters, dimensions)),
      weights_(clusters),
      underflowed_(clusters),
      members_(clusters),
      spherical_(spherical) {}

ClusterTotals& ClusterTotals::operator+=(const ClusterTotals& other) {
  for (Index at = 0; at < high_.size(); ++at)
    CompensatedSum::add(high_(at), low_(at), other.high_(at));
  low_ += other.low_;
  for (Index cluster = 0; cluster < high_.rows(); ++cluster) {
    weights_[cluster] += other.weights_[cluster];
    underflowed_[cluster] += other.underflowed_[cluster];
    members_[cluster] += other.members_[cluster];
  }
  return *this;
}

Matrix ClusterTotals::packed() const {
  Matrix packed(clusters(), packed_scalars + 2 * dimensions());
  for (Index at = 0; at < clusters(); ++at) {
    packed.row(at) << static_cast<double>(members_[at]), weights_[at].high, weights_[at].low,
        underflowed_[at].high, underflowed_[at].low, high_.row(at), low_.row(at);
  }
  return packed;
}

ClusterTotals ClusterTotals::unpacked(const Matrix& packed, bool spherical) {
  ClusterTotals totals(packed.rows(), (packed.cols() - packed_scalars) / 2, spherical);
  for (Index at = 0; at < packed.rows(); ++at) {
    totals.members_[at] = static_cast<Index>(packed(at, 0));
    totals.weights_[at] = {packed(at, 1), packed(at, 2)};
    totals.underflowed_[at] = {packed(at, 3), packed(at, 4)};
  }
  totals.high_ = packed.middleCols(packed_scalars, totals.dimensions());
  totals.low_ = packed.rightCols(totals.dimensions());
  return totals;
}

void ClusterTotals::write_mean(Label cluster, double* out) const {
  if (members_[cluster] == 0) return;
  // Small sums alone prove nothing: a cluster may lie at the origin.
  if (underflowed_[cluster].value() > unit_roundoff * weight(cluster) &&
      (spherical_ || high_.row(cluster).cwiseAbs().maxCoeff() < least_normal / unit_roundoff)) {
    throw std::domain_error(
        "The rows of a cluster are too light to be averaged: their weights times their values "
        "underflow in float64. Rescale X or sample_weight, or set those weights to 0.");
  }
  for (Index column = 0; column < high_.cols(); ++column) {
    const CompensatedSum sum{high_(cluster, column), low_(cluster, column)};
    out[column] = sum.value() == 0 ? 0 : sum.over(weights_[cluster]);
  }
}

Matrix ClusterTotals::means() const {
  Matrix means = Matrix::Zero(clusters(), dimensions());
  for (Label cluster = 0; cluster < clusters(); ++cluster) write_mean(cluster, &means(cluster, 0));
  return means;
}

double ClusterTotals::update(Matrix& centers) const {
  Vector shifts(centers.rows());
  parallel_blocks(centers.rows(), block_for(4 * centers.cols()), [&](Index begin, Index end) {
    Eigen::RowVectorXd mean;
    for (auto cluster = static_cast<Label>(begin); cluster < end; ++cluster) {
      mean = centers.row(cluster);
      write_mean(cluster, mean.data());
      if (spherical_ && members_[cluster] > 0) {
        double square = 0;
        for (const double value : mean) square += value * value;
        if (square < least_normal) {
          mean = centers.row(cluster);
        } else {
          mean *= 1 / std::sqrt(square);
        }
      }
      shifts[cluster] = (mean - centers.row(cluster)).squaredNorm();
      centers.row(cluster) = mean;
    }
  });
  return shifts.sum();
}

ClusterSums::ClusterSums(const Observations& data, Index clusters)
    : ClusterTotals(clusters, data.dimensions(), data.spherical()),
      data_(data),
      peak_sums_(Vector::Zero(clusters)),
      peak_weights_(Vector::Zero(clusters)) {}

// The lists are divided among partial totals while those are cheap beside their moves, which
// depends on the moves alone. Within a part, idle threads may take clusters, which leaves no trace.
void ClusterSums::apply(const Moves& moves) {
  Index count = 0;
  for (const std::vector<Move>& list : moves) count += std::ssize(list);
  if (count == 0) return;
  const Index lists = std::ssize(moves), cost = data_.row_cost() + 16;
  const Index parts =
      std::clamp<Index>(count * cost / (2 * light_block + 32 * high_.size()), 1, lists);
  const auto add_part = [&](ClusterSums& sums, Index begin, Index end) {
    // Each task reads all moves of the part, and passing one over costs about 4.
    const Index worthwhile = std::min(count * cost / parts / (4 * light_block), cost / 4);
    const Index tasks =
        has_idle_threads() ? std::clamp<Index>(worthwhile, 1, divide_up(thread_count(), parts)) : 1;
    parallel_blocks(clusters(), divide_up(clusters(), tasks), [&](Index first, Index last) {
      sums.add(Lists(moves).subspan(begin, end - begin), first, last);
    });
  };
  const auto sum_part = [&](Index begin, Index end) {
    ClusterSums sums(data_, clusters());
    add_part(sums, begin, end);
    return ClusterTotals(std::move(sums));
  };
  parts == 1 ? add_part(*this, 0, lists)
             : void(*this += parallel_reduce(lists, divide_up(lists, parts), sum_part, add_up));
  parallel_each(clusters(), block_for(2 * dimensions()),
                [&](Index cluster) { watch_cancellation(cluster); });
}

void ClusterSums::add(Lists moves, Index first_cluster, Index last_cluster) {
  constexpr Index capacity = 256;
  kernel::RowTerm terms[capacity + 2];
  Index waiting = 0;
  const auto offer = [&](RowId row, Label cluster, double sign) {
    terms[waiting] = {row, cluster, sign};
    waiting += (cluster >= first_cluster) & (cluster < last_cluster);
  };
  const auto flush = [&, weights = data_.weights, spherical = data_.spherical()] {
    checkpoint();
    for (auto& [row, cluster, factor] : std::span(terms, waiting)) {
      const double weight = factor * weights[row];
      members_[cluster] += (weight > 0) - (weight < 0);
      weights_[cluster] += weight;
      if (std::abs(weight) < safe_weight && weight != 0 && underflows(row)) [[unlikely]] {
        underflowed_[cluster] += weight;
      }
      factor = spherical ? weight * data_.scale(row) : weight;
    }
    data_.accumulate(std::span(terms, std::exchange(waiting, 0)), high_, low_);
  };
  for (const std::vector<Move>& list : moves) {
    for (const Move& move : list) {
      offer(move.row, move.from, -1);
      offer(move.row, move.to, +1);
      if (waiting >= capacity) flush();
    }
  }
  flush();
}

bool ClusterSums::underflows(RowId row) const {
  const double weight = data_.weights[row];
  if (spherical_ && weight * data_.scale(row) < least_normal) return true;
  const double largest = data_.take({&row, 1}).cwiseAbs().maxCoeff();
  return largest > 0 && weight * largest < least_normal;
}

void ClusterSums::start_from(Label cluster, const double* point, double weight) {
  for (Index column = 0; column < high_.cols(); ++column) {
    if (point[column] == 0) continue;
    CompensatedSum::add_product(high_(cluster, column), low_(cluster, column), weight,
                                point[column]);
  }
  weights_[cluster] += weight;
}

void ClusterSums::recompute_if_cancelled(RowIds rows, const Label* labels) {
  if (!cancelled_.exchange(false)) return;
  for (Matrix* sums : {&high_, &low_}) sums->setZero();
  for (Vector* peaks : {&peak_sums_, &peak_weights_}) peaks->setZero();
  for (auto* sums : {&weights_, &underflowed_}) std::ranges::fill(*sums, CompensatedSum());
  std::ranges::fill(members_, 0);
  apply(initial_moves(rows, labels));
}

// A compensated sum has 53 bits to spare; this leaves 23 of them to the rounding of many terms.
void ClusterSums::watch_cancellation(Label cluster) {
  const auto watch = [&](double& peak, double now) {
    peak = std::max(peak, now);
    if (now < 0x1p-30 * peak) cancelled_ = true;
  };
  watch(peak_sums_[cluster], (high_.row(cluster) + low_.row(cluster)).cwiseAbs().maxCoeff());
  watch(peak_weights_[cluster], weight(cluster));
}

}  // namespace bosket
