#include "spectral/multigrid.hpp"

#include "linalg/dense.hpp"

namespace bosket {
namespace {

constexpr Index most_inverted = 64;
constexpr RowId unassigned = -1;

// Groups of two or more nodes, held together by edges that are heavy for their ends.
Buffer<RowId> aggregate(const Adjacency& edges) {
  const Index size = edges.nodes();
  Buffer<double> heaviest(size, 0.0);
  Buffer<RowId> closest(size);
  parallel_each(size, block_for(edges.per_node()), [&, weights = edges.weights.data()](Index node) {
    const double* most =
        std::max_element(weights + edges.starts[node], weights + edges.starts[node + 1]);
    heaviest[node] = *most;
    closest[node] = edges.neighbors[most - weights];
  });

  // A node takes its strong neighbours if at least half of them are free.
  Buffer<RowId> group_of(size, unassigned), free;
  RowId groups = 0;
  for (RowId node = 0; node < size; ++node) {
    if (node % block_for(edges.per_node()) == 0) checkpoint();
    if (group_of[node] != unassigned) continue;
    Index strong = 0;
    free.clear();
    edges.for_each(node, [&](RowId other, double weight) {
      if (2 * weight <= std::max(heaviest[node], heaviest[other])) return;
      ++strong;
      if (group_of[other] == unassigned) free.push_back(other);
    });
    if (free.empty() || 2 * std::ssize(free) < strong) continue;
    for (const RowId member : free) group_of[member] = groups;
    group_of[node] = groups++;
  }

  // The rest follow their heaviest edges to a group, or found one where the way turns back.
  constexpr RowId on_the_way = -2;
  for (RowId node = 0; node < size; ++node) {
    RowId end = node;
    for (; group_of[end] == unassigned; end = closest[end]) group_of[end] = on_the_way;
    const RowId group = group_of[end] == on_the_way ? groups++ : group_of[end];
    for (RowId at = node; group_of[at] == on_the_way; at = closest[at]) group_of[at] = group;
  }
  return group_of;
}

Adjacency members_of(RowIds group_of) {
  const auto arc_at = [&](RowId node) { return Adjacency::Arc{group_of[node], node, 1}; };
  return Adjacency::of_arcs(std::ranges::max(group_of) + 1, std::ssize(group_of), arc_at);
}

// On the vectors that are orthogonal to the constant.
Matrix invert(const Laplacian& laplacian) {
  if (laplacian.size() == 1) return Matrix::Zero(1, 1);
  auto [values, vectors, converged] = laplacian.all_pairs();
  vectors *= (values.array().max(0.0) + laplacian.shift()).rsqrt().matrix().asDiagonal();
  return product(vectors, vectors.transpose());
}

Block::Row dots(const Block& one, const Block& other) {
  return one.sum_rows([&](Index row) { return one[row] * other[row]; });
}

Block::Row quotients(const Block::Row& above, const Block::Row& below) {
  return (below > 0).select(above / below, 0);
}

}  // namespace

// The problem on the groups. Copying a group's value to its members makes a rough vector, so one
// cycle on it would fall short; steps of conjugate gradients find the right scale.
class Multigrid::Coarser {
 public:
  Coarser(Laplacian laplacian, Index finer_edges, Index width)
      : b(laplacian.size(), width),
        x(b),
        laplacian_(std::move(laplacian)),
        multigrid_(laplacian_, width),
        // A second step doubles the visits to all levels below, so it needs them to be cheap.
        two_steps_(5 * laplacian_.edges().size() <= 2 * finer_edges),
        image_(b),
        second_(b) {}

  // Spoils b.
  void solve() {
    multigrid_.cycle(b, x);
    if (!multigrid_.coarser_) return;
    laplacian_.multiply(x, image_);
    const Block::Row energy = dots(x, image_), step = quotients(dots(x, b), energy);
    if (!two_steps_) return x.for_each_row([&](Index row) { x[row] *= step; });

    b.for_each_row([&](Index row) { b[row] -= step * image_[row]; });
    multigrid_.cycle(b, second_);
    const Block::Row overlap = quotients(dots(second_, image_), energy);
    x.for_each_row([&](Index row) { second_[row] -= overlap * x[row]; });
    laplacian_.multiply(second_, image_);
    const Block::Row second_step = quotients(dots(second_, b), dots(second_, image_));
    x.for_each_row([&](Index row) { x[row] = step * x[row] + second_step * second_[row]; });
  }

  Block b;
  Block x;

 private:
  Laplacian laplacian_;
  Multigrid multigrid_;
  bool two_steps_;
  Block image_;
  Block second_;
};

Multigrid::Multigrid(const Laplacian& laplacian, Index width)
    : laplacian_(laplacian), smoothed_(laplacian.size(), width) {
  if (laplacian.size() <= most_inverted) {
    inverse_ = invert(laplacian);
    return;
  }
  group_of_ = aggregate(laplacian.edges());
  members_ = members_of(group_of_);
  coarser_ =
      std::make_unique<Coarser>(laplacian.coarsened(group_of_), laplacian.edges().size(), width);
}

Multigrid::~Multigrid() = default;

void Multigrid::cycle(const Block& b, Block& x) {
  if (!coarser_) {
    Matrix::Map(x.data(), x.rows(), x.width()) =
        product(inverse_, Matrix::Map(b.data(), b.rows(), b.width()));
    return;
  }
  laplacian_.relax(b, smoothed_);
  laplacian_.residual(smoothed_, b, x);
  coarser_->b.for_each_row([&](Index group) {
    coarser_->b[group] = 0;
    members_.for_each(group, [&](RowId node, double) { coarser_->b[group] += x[node]; });
  });
  coarser_->solve();
  x.for_each_row([&](Index node) { smoothed_[node] += coarser_->x[group_of_[node]]; });
  laplacian_.relax(smoothed_, b, x);
}

}  // namespace bosket
