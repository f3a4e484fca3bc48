#pragma once

#include <vector>

#include "base/parallel.hpp"
#include "metric/metric.hpp"

namespace bosket {

// One step of a quadratic method in linear memory: the distances from `row` to all of `others`.
// Calls part(begin, distances) in parallel for consecutive blocks of them, and returns the least of
// its answers, or `none`.
template <class Answer, class Part>
Answer sweep(const Metric& metric, RowId row, RowIds others, Answer none, const Part& part) {
  constexpr Index block = 1024;
  const auto measure = [&](Index begin, Index end) {
    double distances[block];
    metric.tile({.rows = others.subspan(begin, end - begin),
                 .other = metric,
                 .columns = {&row, 1},
                 .out = distances,
                 .stride = 1});
    return part(begin, std::span<const double>(distances, end - begin));
  };
  return parallel_reduce(std::ssize(others), block, none, measure,
                         [](Answer& least, const Answer& next) { least = std::min(least, next); });
}

}  // namespace bosket
