#include "neighbors/index.hpp"

#include "kernels/table.hpp"
#include "metric/sketch.hpp"
#include "neighbors/guide.hpp"

namespace bosket {
namespace {

// Up to here, float64 leaves under a tree of all coordinates beat sketches under a guide.
constexpr Index most_direct_dimensions = 6;

}  // namespace

// How rows become points of a tree. Queries use the chart of their targets.
struct NeighborIndex::Chart {
  explicit Chart(const Metric& metric) {
    const Embedding* embedding = metric.embedding();
    if (!embedding) return;
    norm = embedding->norm();
    layout = embedding->dimensions() <= most_direct_dimensions ? Layout::direct : Layout::sketched;
    if (layout == Layout::direct) return;
    const Index rows = std::min<Index>(metric.size() / 32, (1 << 20) / embedding->dimensions());
    const Matrix sample = embedded_sample(metric, std::clamp<Index>(rows, 32, 1024));
    frame = SketchFrame(sample);
    guide = Matrix::Zero(sample.cols(), guide_dimensions);
    const Matrix directions = guide_directions(sample, norm);
    guide.leftCols(directions.cols()) = directions;
  }

  Layout layout = Layout::plain;
  Norm norm = Norm::l2;
  SketchFrame frame;
  Matrix guide;  // padded to whole vectors
};

NeighborIndex::NeighborIndex(const Metric& metric)
    : NeighborIndex(metric, std::make_shared<Chart>(metric)) {}

NeighborIndex::NeighborIndex(const Metric& queries, const NeighborIndex& targets)
    : NeighborIndex(queries, targets.chart_) {}

NeighborIndex::NeighborIndex(const Metric& metric, std::shared_ptr<const Chart> chart)
    : metric_(metric),
      chart_(std::move(chart)),
      layout_(chart_->layout),
      norm_(chart_->norm),
      tree_(grow_tree()) {
  if (layout_ == Layout::sketched) sketch_leaves();
}

KdTree NeighborIndex::grow_tree() {
  if (layout_ == Layout::direct) return {embed_directly(), {.leaf_size = 32, .full_leaves = false}};
  return {layout_ == Layout::sketched ? project_on_guide() : Points(metric_.size(), 0),
          {.leaf_size = mask_width, .full_leaves = true}};
}

Points NeighborIndex::embed_directly() const {
  constexpr Index strip = 256;
  const Embedding& embedding = *metric_.embedding();
  Points points(metric_.size(), embedding.dimensions());
  parallel_blocks(points.count, light_block, [&](Index begin, Index end) {
    RowId rows[strip];
    double embedded[strip * most_direct_dimensions];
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

Points NeighborIndex::project_on_guide() {
  const Embedding& embedding = *metric_.embedding();
  const Index dimensions = embedding.dimensions();
  Points points(metric_.size(), std::min(dimensions, guide_dimensions));
  const auto project = [&](Index begin, Index end) {
    Matrix rows(end - begin, dimensions), projected(end - begin, points.dimensions);
    embedding.embed(row_range(begin, end), rows.data());
    rows.rowwise() -= chart_->frame.origin.transpose();
    kernels().fold_tile({.fold = kernel::Fold::dot,
                         .dimensions = dimensions,
                         .rows = rows.data(),
                         .row_count = rows.rows(),
                         .columns = {chart_->guide.data(), chart_->guide.cols()},
                         .column_count = points.dimensions,
                         .out = projected.data(),
                         .out_stride = points.dimensions});
    for (Index dimension = 0; dimension < points.dimensions; ++dimension) {
      Vector::Map(&points(begin, dimension), end - begin) = projected.col(dimension);
    }
    return rows.rowwise().lpNorm<1>().maxCoeff();
  };
  const double longest =
      parallel_reduce(points.count, round_up(block_for(8 * dimensions), 8), 0.0, project,
                      [](double& so_far, double length) { so_far = std::max(so_far, length); });
  guide_error_ = static_cast<double>(guide_dimensions * (dimensions + 2)) * unit_roundoff * longest;
  return points;
}

void NeighborIndex::sketch_leaves() {
  const Index dimensions = metric_.embedding()->dimensions();
  sketch_scale_ = chart_->frame.scale;
  sketches_.resize(round_up(tree_.size(), mask_width) * dimensions);
  sketch_errors_.resize(tree_.node_count());

  struct Scratch {
    Buffer<double> embedded;
    Buffer<float> sketched;
  };
  PerThread<Scratch> scratches;
  tree_.for_each_leaf([&](NodeId leaf) {
    const Index count = tree_[leaf].size();
    auto& [embedded, sketched] = scratches.local();
    embedded.resize(count * dimensions);
    sketched.resize(count * dimensions);
    float squares[mask_width];
    metric_.embedding()->embed(tree_.rows(leaf), embedded.data());
    chart_->frame.sketch(embedded.data(), count, sketched.data(), squares);

    float* panel = sketches_.data() + tree_[leaf].begin * dimensions;
    for (Index dimension = 0; dimension < dimensions; ++dimension, panel += mask_width) {
      for (Index at = 0; at < count; ++at) panel[at] = sketched[at * dimensions + dimension];
      std::fill(panel + count, panel + mask_width, 0.0f);
    }

    // Each coordinate is rounded once. The factor 2 covers the rounding of `squares`, and the last
    // term whatever underflows in float32 or in the metric's own squares.
    const double longest = std::sqrt(*std::max_element(squares, squares + count));
    const double in_norm = longest * (norm_ == Norm::l1 ? std::sqrt(dimensions) : 1);
    sketch_errors_[leaf] = longest < kernel::sketch_limit
                               ? 2 * sketch_roundoff * in_norm + 0x1p-36 * std::sqrt(dimensions)
                               : infinity;
  });
}

}  // namespace bosket
