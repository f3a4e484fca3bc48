#include "centers/dense_centers.hpp"

#include "kernels/table.hpp"
#include "metric/tiles.hpp"

namespace bosket {

using kernel::slot_run;

namespace {

// Writes row-major floats as [run][dimension][position in run], from a run's start.
void interleave(std::span<const float> floats, Index dimensions, float* out) {
  const float* next = floats.data();
  for (Index at = 0; at < std::ssize(floats) / dimensions; ++at) {
    float* own = out + at / slot_run * slot_run * dimensions + at % slot_run;
    for (Index dimension = 0; dimension < dimensions; ++dimension) {
      own[dimension * slot_run] = *next++;
    }
  }
}

}  // namespace

Float32Rows::Float32Rows(Index count, Index dimensions, const SlotLayout& layout,
                         const Projection* projection)
    : dimensions_(dimensions),
      groups_(layout.few ? 0 : layout.groups),
      floats_(round_up(count, slot_run) * dimensions),
      squares_(round_up(count, slot_run)),
      slots_(squares_.size()),
      upper_(layout.few ? 0 : squares_.size()),
      lower_(squares_.size() * groups_),
      projection_(projection),
      projected_(projection ? squares_.size() * projection->dimensions() : 0),
      projected_squares_(projection ? squares_.size() : 0) {}

// A block's floats should stay in the second-level cache while the groups pass by.
Index Float32Rows::block_size(Index dimensions) {
  return std::min(round_up(divide_up(160'000, dimensions), slot_run), kernel::center_block);
}

void Float32Rows::fill(Index first, const Embedding& embedding, const Float32Frame& frame,
                       RowIds rows) {
  const Index count = std::ssize(rows), padded = round_up(count, slot_run);
  const Index strip = round_up(std::min(projection_ ? 128 : divide_up(2048, dimensions_), count),
                               groups_ ? 1 : slot_run);
  Buffer<double> embedded(strip * dimensions_);
  Buffer<float> by_row(groups_ ? 0 : strip * dimensions_);
  for (Index at = 0; at < count; at += strip) {
    const Index size = std::min(strip, count - at);
    float* floats = &floats_[(first + at) * dimensions_];
    embedding.embed(rows.subspan(at, size), embedded.data());
    frame.convert(embedded.data(), size, groups_ ? floats : by_row.data(), &squares_[first + at]);
    if (projection_) {
      projection_->convert(Matrix::Map(embedded.data(), size, dimensions_),
                           &projected_[(first + at) * projection_->dimensions()],
                           &projected_squares_[first + at]);
    }
    if (groups_) continue;
    std::fill(by_row.begin() + size * dimensions_, by_row.end(), 0.0f);
    interleave(std::span(by_row).first(round_up(size, slot_run) * dimensions_), dimensions_,
               floats);
  }
  std::fill_n(squares_.data() + first + count, padded - count, 0.0f);
  std::fill_n(&slots_[first], padded, 0);
  if (!groups_) return;
  std::fill_n(&upper_[first], padded, static_cast<float>(infinity));
  std::fill_n(&lower_[first * groups_], padded * groups_, 0.0f);
}

kernel::BoundedRows Float32Rows::block(Index first, Index count) {
  return {.count = count,
          .rows = &floats_[first * dimensions_],
          .squares = &squares_[first],
          .slots = &slots_[first],
          .upper = groups_ ? &upper_[first] : nullptr,
          .lower = groups_ ? &lower_[first * groups_] : nullptr,
          .projected_rows = projection_ ? &projected_[first * projection_->dimensions()] : nullptr,
          .projected_squares = projection_ ? &projected_squares_[first] : nullptr};
}

DenseCenters::DenseCenters(const DenseMetric& rows, const Matrix& centers, Float32Frame frame,
                           SlotLayout layout, const Projection* projection)
    : rows_(rows),
      centers_(rows_of(centers), rows.formula()),
      embedded_(centers.rows(), centers.cols()),
      frame_(std::move(frame)),
      layout_(std::move(layout)),
      panels_(layout_.groups * layout_.group_size * centers.cols(), 0.0f),
      squares_(layout_.groups * layout_.group_size, kernel::vacant_square),
      drifts_(squares_.size(), 0.0f),
      group_drifts_(layout_.groups, 0.0f),
      projection_(projection),
      projected_panels_(projection ? squares_.size() * projection->dimensions() : 0, 0.0f),
      projected_squares_(projection ? squares_.size() : 0, kernel::vacant_square) {
  const Index dimensions = centers.cols();
  const Index block = round_up(projection ? 64 : block_for(4 * dimensions), slot_run);
  parallel_blocks(centers.rows(), block, [&](Index begin, Index end) {
    Buffer<float> floats((end - begin) * dimensions);
    centers_.embed(RowIds(layout_.center_at).subspan(begin, end - begin), &embedded_(begin, 0));
    frame_.convert(&embedded_(begin, 0), end - begin, floats.data(), &squares_[begin]);
    for (float& value : floats) value *= -2;
    if (layout_.dot_products) {
      std::ranges::copy(floats, &panels_[begin * dimensions]);
    } else {
      interleave(floats, dimensions, &panels_[begin * dimensions]);
    }
    if (!projection) return;
    const Index kept = projection->dimensions();
    Matrix own = embedded_.middleRows(begin, end - begin);
    floats.resize((end - begin) * kept);
    projection->convert(own, floats.data(), &projected_squares_[begin]);
    for (float& value : floats) value *= -2;
    interleave(floats, kept, &projected_panels_[begin * kept]);
  });
}

void DenseCenters::measure_drift(const DenseCenters& before) {
  for (Index slot = 0; slot < embedded_.rows(); ++slot) {
    const double drift = ((embedded_.row(slot) - before.embedded_.row(slot)) * frame_.scale).norm();
    drifts_[slot] = static_cast<float>(drift * upward(3, float32_roundoff));
    float& of_group = group_drifts_[slot / layout_.group_size];
    of_group = std::max(of_group, drifts_[slot]);
  }
}

void DenseCenters::filter(const kernel::BoundedRows& block, kernel::Reassigned& changes) const {
  // Squared lengths are summed in four lanes or more. The absolute term covers underflow in
  // float32, and the gap between the cosine formula and its embedding.
  const auto dimensions = static_cast<double>(embedded_.cols());
  const double length_steps = std::min(dimensions, dimensions / 4 + 32);
  const double product_steps =
      layout_.dot_products
          ? length_steps
          : std::min(dimensions, kernel::product_stretch + dimensions / kernel::product_stretch);
  const double relative = std::min(float32_expansion_error(length_steps, product_steps), 1.0);
  const double absolute = dimensions * float32_underflow_error +
                          rows_.reduced_bounds(0).outer * frame_.scale * frame_.scale;
  kernels().reassign_block(
      {.dimensions = embedded_.cols(),
       .groups = layout_.groups,
       .group_size = layout_.group_size,
       .few = layout_.few ? embedded_.rows() : 0,
       .dot_products = layout_.dot_products ? embedded_.rows() : 0,
       .panels = panels_.data(),
       .squares = squares_.data(),
       .error = {static_cast<float>(relative), static_cast<float>(std::min(absolute, 0x1p100))},
       .drifts = drifts_.data(),
       .group_drifts = group_drifts_.data(),
       .projected_dimensions = projection_ ? projection_->dimensions() : 0,
       .projected_panels = projected_panels_.data(),
       .projected_squares = projected_squares_.data(),
       .projected_error =
           static_cast<float>(relative + (projection_ ? projection_->relative_error() : 0))},
      block, changes);
}

// Searches the groups that the bounds leave open. A vectorised float64 sum thins their centres out
// before the formula, whose every step waits for the last, decides.
Label DenseCenters::refine(const kernel::BoundedRows& block, Index position, RowId row) const {
  Eigen::RowVectorXd point(embedded_.cols());
  rows_.embed({&row, 1}, point.data());
  Label nearest = layout_.center_at[block.slots[position]];
  double least = exact_distance(row, nearest);
  for (Index group = 0; group < layout_.groups; ++group) {
    const Index bound_at = group * round_up(block.count, slot_run) + position;
    if (!layout_.few && block.lower[bound_at] > block.upper[position]) continue;
    const double bound = rows_.reduced_bounds(least).outer * upward(any_row) + underflow_error;
    const Index end = std::min((group + 1) * layout_.group_size, embedded_.rows());
    for (Index slot = group * layout_.group_size; slot < end; ++slot) {
      const Label center = layout_.center_at[slot];
      if (center == nearest || (embedded_.row(slot) - point).squaredNorm() > bound) continue;
      const double distance = exact_distance(row, center);
      if (std::pair(distance, center) < std::pair(least, nearest)) {
        least = distance;
        nearest = center;
      }
    }
  }
  block.slots[position] = layout_.slot_of[nearest];
  return nearest;
}

Buffer<Label> DenseCenters::nearest(RowIds rows) const {
  const Index dimensions = embedded_.cols();
  // A mini-batch is still worth sharing among threads.
  const Index block = std::min(Float32Rows::block_size(dimensions),
                               round_up(16 * block_for(embedded_.size() / 4), slot_run));
  Buffer<Label> labels = parallel_fill(std::ssize(rows), layout_.center_at[0]);
  Stage stage("labelling", std::ssize(rows));
  parallel_blocks(std::ssize(rows), block, [&](Index begin, Index end) {
    Float32Rows converted(end - begin, dimensions, layout_);
    converted.fill(0, rows_, frame_, rows.subspan(begin, end - begin));
    reassign(
        converted.block(0, end - begin), [&](Index position) { return rows[begin + position]; },
        [&](Index position, Label label) { labels[begin + position] = label; });
    stage.advance(end - begin);
  });
  return labels;
}

double DenseCenters::exact_distance(RowId row, Label center) const {
  return rows_.distance(row, centers_, center);
}

void DenseCenters::distances(RowIds rows, const Label* labels, double* out) const {
  rows_.pairs(rows, centers_, {labels, rows.size()}, out);
}

void DenseCenters::all_distances(double* out) const { pairwise_distances(rows_, centers_, out); }

}  // namespace bosket
