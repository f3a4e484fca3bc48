// DIANA without a matrix. Each row keeps the sum of its distances within its cluster, and the
// farthest row it has seen. A split then measures only the rows that move against the others, and
// the whole hierarchy takes quadratic time.
#include <stdexcept>

#include "hierarchy/divide.hpp"
#include "neighbors/sweep.hpp"

namespace bosket {
namespace {

class Diana {
 public:
  explicit Diana(const Metric& metric) : metric_(metric), rows_(metric.size()) {
    survey(row_range(0, metric.size()));
  }

  Split split(std::span<RowId> rows, Stage& stage) {
    const double height = diameter(rows);
    if (height == 0) return {0, 0};
    // Sums from which far larger distances have been taken away may have lost digits.
    if (height < 0x1p-20 * rows_[rows[0]].surveyed_at) survey(rows);

    const RowId seed =
        *std::ranges::max_element(rows, {}, [&](RowId row) { return rows_[row].total.value(); });
    for (const RowId row : rows) rows_[row].to_splinter = Sum();
    Index moved = 0;
    for (RowId next = seed; next != none; stage.advance(std::ssize(rows)))
      next = move(next, ++moved, rows);

    std::ranges::stable_partition(rows, [&](RowId row) { return !rows_[row].moved; });
    for (const RowId row : rows) {
      Row& own = rows_[row];
      own.total = own.moved ? own.to_splinter : without(own.total, own.to_splinter);
      if (own.farthest != none && rows_[own.farthest].moved != own.moved) own.farthest = none;
    }
    for (const RowId row : rows) rows_[row].moved = false;
    return {height, std::ssize(rows) - moved};
  }

 private:
  static constexpr RowId none = -1;

  struct Row {
    Sum total;  // within its cluster
    Sum to_splinter;
    double farthest_distance = 0;
    RowId farthest = none;  // `none` once it has left the cluster
    bool moved = false;
    double surveyed_at = infinity;  // the diameter of the cluster in which `total` was last summed
  };

  static Sum without(Sum total, const Sum& part) { return total += Sum{-part.high, -part.low}; }

  // Measures all pairs of a cluster.
  void survey(RowIds rows) {
    constexpr Index side = 128;
    const Index count = std::ssize(rows);
    Stage stage("distances", count);
    parallel_blocks(count, side, [&](Index top, Index bottom) {
      Buffer<double> distances(side * side);
      for (Index at = top; at < bottom; ++at) rows_[rows[at]] = {.farthest = rows[at]};
      for (Index first = 0; first < count; first += side) {
        checkpoint();
        const RowIds others = rows.subspan(first, std::min(side, count - first));
        metric_.tile({.rows = others,
                      .other = metric_,
                      .columns = rows.subspan(top, bottom - top),
                      .out = distances.data(),
                      .stride = side});
        for (Index other = 0; other < std::ssize(others); ++other) {
          for (Index at = top; at < bottom; ++at) {
            Row& own = rows_[rows[at]];
            const double distance = distances[other * side + at - top];
            own.total += distance;
            if (distance <= own.farthest_distance) continue;
            own.farthest_distance = distance;
            own.farthest = others[other];
          }
        }
      }
      stage.advance(bottom - top);
    });
    double widest = 0;
    for (const RowId row : rows) widest = std::max(widest, rows_[row].farthest_distance);
    if (widest == infinity) throw std::invalid_argument("DIANA needs finite distances.");
    for (const RowId row : rows) rows_[row].surveyed_at = widest;
  }

  // A row whose farthest has left the cluster looks again, but only if it might set the record.
  double diameter(RowIds rows) {
    const auto reach = [&](RowId row) { return rows_[row].farthest_distance; };
    double widest = 0;
    std::vector<RowId> doubtful;
    for (const RowId row : rows) {
      if (rows_[row].farthest != none) {
        widest = std::max(widest, reach(row));
      } else {
        doubtful.push_back(row);
      }
    }
    std::ranges::sort(doubtful, std::greater(), reach);
    for (const RowId row : doubtful) {
      if (reach(row) <= widest) break;
      const auto [negated, farthest] =
          sweep(metric_, row, rows, std::pair(0.0, row),
                [&](Index at, std::span<const double> distances) {
                  const auto most = std::ranges::max_element(distances);
                  return std::pair(-*most, rows[at + (most - distances.begin())]);
                });
      rows_[row].farthest_distance = -negated;
      rows_[row].farthest = farthest;
      widest = std::max(widest, -negated);
    }
    return widest;
  }

  // Moves a row to the splinter group, and returns the row that gains most by following, if any.
  RowId move(RowId row, Index splinter_size, RowIds rows) {
    rows_[row].moved = true;
    const auto inside = static_cast<double>(splinter_size);
    const auto fellows = static_cast<double>(std::ssize(rows) - splinter_size - 1);
    const std::pair no_gain(0.0, none);
    return sweep(metric_, row, rows, no_gain,
                 [&](Index at, std::span<const double> distances) {
                   auto best = no_gain;
                   for (const double distance : distances) {
                     Row& own = rows_[rows[at]];
                     own.to_splinter += distance;
                     const double loss = own.to_splinter.value() / inside -
                                         without(own.total, own.to_splinter).value() / fellows;
                     if (loss < best.first && !own.moved && fellows > 0) best = {loss, rows[at]};
                     ++at;
                   }
                   return best;
                 })
        .second;
  }

  const Metric& metric_;
  std::vector<Row> rows_;
};

}  // namespace

Edges diana(const Metric& metric) {
  Diana method(metric);
  Stage stage("splitting", metric.size() * metric.size());
  return divide(metric.size(), [&](std::span<RowId> rows) { return method.split(rows, stage); });
}

}  // namespace bosket
