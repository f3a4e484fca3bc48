#include "neighbors/index.hpp"

#include "kernels/table.hpp"
#include "linalg/dense.hpp"
#include "metric/float32_frame.hpp"
#include "runtime/tuning.hpp"

namespace bosket {

// The most coordinates that the tree holds.
constexpr Index projected_dimensions = 16;

// How rows become points of a tree. Queries use the transform of their targets.
struct NeighborIndex::Transform {
  explicit Transform(const Metric& metric) {
    const Embedding* embedding = metric.embedding();
    if (!embedding) return;
    norm = embedding->norm();
    const Index dimensions = embedding->dimensions();
    layout = dimensions < tuning::projected_index && dimensions <= projected_dimensions
                 ? Layout::direct
                 : Layout::projected;
    if (layout == Layout::direct) return;
    const Index rows = std::min<Index>(metric.size() / 32, (1 << 20) / dimensions);
    const Matrix sample = embedded_sample(metric, std::clamp<Index>(rows, 32, 1024));
    frame = Float32Frame(sample);
    axes = Matrix::Zero(sample.cols(), projected_dimensions);
    // The iteration need not converge: any orthonormal directions give true Euclidean bounds, and
    // coordinate axes give them for every norm.
    const bool rotate =
        norm == Norm::l2 && (metric.size() >= tuning::principal_axes || dimensions <= 24);
    const Index count = std::min(dimensions, projected_dimensions);
    axes.leftCols(count) = principal_axes(sample, count, rotate ? 4 : 0);
  }

  Layout layout = Layout::plain;
  Norm norm = Norm::l2;
  Float32Frame frame;
  Matrix axes;  // padded to whole vectors
};

NeighborIndex::NeighborIndex(const Metric& metric)
    : NeighborIndex(metric, std::make_shared<Transform>(metric)) {
  if (metric.sparse_embedding()) inverted_.emplace(metric);
}

NeighborIndex::NeighborIndex(const Metric& queries, const NeighborIndex& targets)
    : NeighborIndex(queries, targets.transform_) {}

NeighborIndex::NeighborIndex(const Metric& metric, std::shared_ptr<const Transform> transform)
    : metric_(metric),
      transform_(std::move(transform)),
      layout_(transform_->layout),
      norm_(transform_->norm),
      tree_(grow_tree()) {
  if (layout_ != Layout::projected) return;
  float32_scale_ = transform_->frame.scale;
  floats_.resize(round_up(tree_.size(), mask_width) * metric.embedding()->dimensions());
  std::fill(floats_.end() - mask_width * metric.embedding()->dimensions(), floats_.end(), 0.0f);
  float32_errors_.assign(tree_.node_count(), 0);
  tree_.for_each_leaf(
      [&](NodeId leaf) { copy_to_float32(leaf, tree_[leaf].begin, tree_[leaf].size()); });
}

void NeighborIndex::refresh(NodeId leaf, RowId position) {
  const RowIds row = tree_.order().subspan(position, 1);
  double coordinates[projected_dimensions];
  if (layout_ == Layout::direct) metric_.embedding()->embed(row, coordinates);
  if (layout_ == Layout::projected) {
    projection_error_ = std::max(projection_error_, project(row, coordinates));
    copy_to_float32(leaf, position, 1);
  }
  tree_.move(leaf, position, coordinates);
}

KdTree NeighborIndex::grow_tree() {
  if (layout_ == Layout::direct) return {embed_directly(), {.leaf_size = 32, .full_leaves = false}};
  return {layout_ == Layout::projected ? project_all() : Points(metric_.size(), 0),
          {.leaf_size = mask_width, .full_leaves = true}};
}

Points NeighborIndex::embed_directly() const {
  constexpr Index strip = 256;
  const Embedding& embedding = *metric_.embedding();
  Points points(metric_.size(), embedding.dimensions());
  parallel_blocks(points.count, light_block, [&](Index begin, Index end) {
    RowId rows[strip];
    double embedded[strip * projected_dimensions];
    for (Index first = begin; first < end; first += strip) {
      const Index count = std::min(strip, end - first);
      std::iota(rows, rows + count, static_cast<RowId>(first));
      embedding.embed(RowIds(rows, count), embedded);
      for (Index dimension = 0; dimension < points.dimensions; ++dimension) {
        double* out = &points(first, dimension);
        for (Index at = 0; at < count; ++at) out[at] = embedded[at * points.dimensions + dimension];
      }
    }
  });
  return points;
}

Points NeighborIndex::project_all() {
  const Index dimensions = metric_.embedding()->dimensions();
  Points points(metric_.size(), std::min(dimensions, projected_dimensions));
  const auto project_block = [&](Index begin, Index end) {
    Matrix projected(end - begin, projected_dimensions);
    const double error = project(row_range(begin, end), projected.data());
    for (Index dimension = 0; dimension < points.dimensions; ++dimension) {
      Vector::Map(&points(begin, dimension), end - begin) = projected.col(dimension);
    }
    return error;
  };
  projection_error_ = parallel_reduce(points.count, round_up(block_for(8 * dimensions), 8),
                                      project_block, keep_greatest);
  return points;
}

// Writes projected_dimensions coordinates for each row, and returns a bound on their error.
double NeighborIndex::project(RowIds rows, double* out) const {
  const Index dimensions = metric_.embedding()->dimensions();
  Matrix centred(std::ssize(rows), dimensions);
  metric_.embedding()->embed(rows, centred.data());
  centred.rowwise() -= transform_->frame.origin.transpose();
  kernels().distance_tile({.kind = Distance::dot,
                           .dimensions = dimensions,
                           .rows = centred.data(),
                           .row_count = centred.rows(),
                           .columns = {transform_->axes.data(), projected_dimensions},
                           .column_count = projected_dimensions,
                           .out = out,
                           .out_stride = projected_dimensions});
  return projected_dimensions * gamma_n(dimensions + 2) * centred.rowwise().lpNorm<1>().maxCoeff();
}

void NeighborIndex::copy_to_float32(NodeId leaf, RowId first, Index count) {
  const Index dimensions = metric_.embedding()->dimensions();
  Buffer<double> embedded(count * dimensions);
  Buffer<float> rounded(count * dimensions);
  float squares[mask_width];
  metric_.embedding()->embed(tree_.order().subspan(first, count), embedded.data());
  transform_->frame.convert(embedded.data(), count, rounded.data(), squares);

  float* panel = &floats_[tree_[leaf].begin * dimensions + first - tree_[leaf].begin];
  for (Index dimension = 0; dimension < dimensions; ++dimension, panel += mask_width) {
    for (Index at = 0; at < count; ++at) panel[at] = rounded[at * dimensions + dimension];
  }

  // Each coordinate is rounded once. The factor 2 covers the rounding of `squares`, and the last
  // term whatever underflows in float32 or in the metric's own squares.
  const double longest = std::sqrt(*std::max_element(squares, squares + count));
  const double in_norm = longest * (norm_ == Norm::l1 ? std::sqrt(dimensions) : 1);
  const double error =
      2 * float32_roundoff * in_norm + std::sqrt(float32_underflow_error * dimensions) / 2;
  float32_errors_[leaf] =
      std::max(float32_errors_[leaf], longest < kernel::float32_limit ? error : infinity);
}

}  // namespace bosket
