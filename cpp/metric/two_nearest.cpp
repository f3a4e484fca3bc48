#include "metric/two_nearest.hpp"

#include "base/parallel.hpp"

namespace bosket {

Buffer<TwoNearest> two_nearest(const Metric& metric, RowIds rows, const Metric& other,
                               RowIds targets) {
  constexpr Index height = 256, most_columns = 64;
  Buffer<TwoNearest> found(rows.size());
  Stage stage("labelling", std::ssize(rows));
  parallel_blocks(std::ssize(rows), height, [&](Index begin, Index end) {
    const Index width = std::min(std::ssize(targets), most_columns);
    Buffer<double> distances((end - begin) * width);
    for (Index left = 0; left < std::ssize(targets); left += width) {
      if (left > 0) checkpoint();
      const Index count = std::min(width, std::ssize(targets) - left);
      metric.tile({.rows = rows.subspan(begin, end - begin),
                   .other = other,
                   .columns = targets.subspan(left, count),
                   .out = distances.data(),
                   .stride = width});
      for (Index row = begin; row < end; ++row) {
        for (Index at = 0; at < count; ++at) {
          found[row].offer(static_cast<Label>(left + at), distances[(row - begin) * width + at]);
        }
      }
    }
    stage.advance(end - begin);
  });
  return found;
}

}  // namespace bosket
