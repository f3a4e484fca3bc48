#include "centers/centers.hpp"

#include "centers/dense_centers.hpp"
#include "centers/sparse_centers.hpp"

namespace bosket {
namespace {

Index block_of(const Observations& data) { return round_up(block_for(data.row_cost() + 16), 8); }

}  // namespace

std::unique_ptr<Centers> Centers::prepare(const Observations& data, const Matrix& centers) {
  if (data.sparse()) return std::make_unique<SparseCenters>(*data.sparse(), centers);
  const DenseMetric own(rows_of(centers), data.formula());
  return std::make_unique<DenseCenters>(*data.dense(), centers,
                                        Float32Frame(embedded_sample(own, 15)),
                                        SlotLayout::in_order(centers));
}

Buffer<double> distances_to(const Observations& data, const Centers& centers, const Label* labels) {
  Buffer<double> distances(data.size());
  parallel_blocks(data.size(), block_of(data), [&](Index begin, Index end) {
    Buffer<Label> own(labels + begin, labels + end);
    std::ranges::replace(own, noise, 0);
    centers.distances(row_range(begin, end), own.data(), &distances[begin]);
    for (Index row = begin; row < end; ++row) {
      if (labels[row] == noise) distances[row] = 0;
    }
  });
  return distances;
}

double inertia(const Observations& data, const Centers& centers, RowIds rows, const Label* labels) {
  const auto part = [&](Index begin, Index end) {
    Buffer<double> distances(end - begin);
    centers.distances(rows.subspan(begin, end - begin), labels + begin, distances.data());
    CompensatedSum sum;
    for (Index at = begin; at < end; ++at) sum += data.weights[rows[at]] * distances[at - begin];
    return sum;
  };
  return parallel_reduce(std::ssize(rows), block_of(data), part, add_up).value();
}

}  // namespace bosket
