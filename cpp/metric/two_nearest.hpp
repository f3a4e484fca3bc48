// Rows against a few targets, such as medoids, under any metric.
#pragma once

#include "metric/tiles.hpp"

namespace bosket {

// Targets are numbered by their position. Of equally near ones, the first offered stays ahead.
struct TwoNearest {
  double distance = infinity;
  double second_distance = infinity;
  Label target = 0;
  Label second_target = noise;

  void offer(Label other, double other_distance) {
    if (other_distance >= second_distance) return;
    second_target = other;
    second_distance = other_distance;
    if (second_distance < distance) {
      std::swap(distance, second_distance);
      std::swap(target, second_target);
    }
  }
};

// From the given rows of `metric` to the rows `targets` of `other`.
inline Buffer<TwoNearest> two_nearest(const Metric& metric, RowIds rows, const Metric& other,
                                      RowIds targets) {
  Buffer<TwoNearest> found(rows.size());
  for_each_run(metric, rows, other, targets, [&](Index at, Label target, auto distances) {
    for (const double distance : distances) found[at].offer(target++, distance);
  });
  return found;
}

}  // namespace bosket
