// The loops over distances: all pairs in tiles, and one row to many.
#pragma once

#include "metric/metric.hpp"

namespace bosket {

// Which tiles may be visited at the same time.
enum class TileOrder {
  any,
  by_row,    // bands of rows in parallel, each from left to right
  pair_once  // of one set: those from the diagonal up, never two that share a row
};

struct Tiling {
  TileOrder order;
  Index height = 128;
  Index width = 128;
  bool for_sums = false;  // as in Tile
  const char* stage = "distances";
};

// Positions among the rows and the columns. Nothing is measured until the visitor asks.
struct PairTile {
  Index top, left, height, width;
  const Metric& metric;
  Tile request;
  Buffer<double>& scratch;

  void write(double* out, Index stride) {
    request.out = out, request.stride = stride;
    metric.tile(request);
  }
  // Row-major, until the visitor returns.
  const double* measure() {
    write(room_for(scratch, height * width), width);
    return scratch.data();
  }
};

// Which sums a visitor forms, and in what order, does not depend on the threads.
void for_each_tile(const Metric& metric, RowIds rows, const Metric& other, RowIds columns,
                   const Tiling& tiling, const std::function<void(PairTile&)>& visit);

// Calls visit(position in `rows`, position of a run in `columns`, the distances to that run), with
// the runs of each row in order.
template <bool for_sums = false, class Visit>
void for_each_run(const Metric& metric, RowIds rows, const Metric& other, RowIds columns,
                  const Visit& visit) {
  const Index height = std::clamp<Index>(divide_up(std::ssize(rows), thread_count()), 64, 256);
  for_each_tile(metric, rows, other, columns, {TileOrder::by_row, height, 128, for_sums},
                [&](PairTile& tile) {
                  const double* distances = tile.measure();
                  for (Index at = 0; at < tile.height; ++at) {
                    visit(tile.top + at, tile.left,
                          std::span(distances + at * tile.width, tile.width));
                  }
                });
}

// From each of `rows` to one row of `other`. Metrics have a faster way for this shape.
inline void distances_to_one(const Metric& metric, RowIds rows, const Metric& other, RowId column,
                             double* out) {
  if (!rows.empty())
    metric.tile({.rows = rows, .other = other, .columns = {&column, 1}, .out = out, .stride = 1});
}

// One step of a quadratic method in linear memory: the distances from `row` to all of `others`.
// Calls part(begin, distances) in parallel for blocks of them, and returns its least answer.
template <class Part>
auto one_to_many(const Metric& metric, RowId row, RowIds others, const Part& part) {
  constexpr Index block = 1024;
  const auto measure = [&](Index begin, Index end) {
    double distances[block];
    distances_to_one(metric, others.subspan(begin, end - begin), metric, row, distances);
    return part(begin, std::span<const double>(distances, end - begin));
  };
  checkpoint();
  return parallel_reduce(std::ssize(others), block, measure, keep_least);
}

// Fills the row-major matrix of distances from each row of `rows` to each of `columns`. If the two
// are one object, each pair is computed once.
void pairwise_distances(const Metric& rows, const Metric& columns, double* out);

}  // namespace bosket
