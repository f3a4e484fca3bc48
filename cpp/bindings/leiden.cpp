#include "spectral/leiden/leiden.hpp"

#include "bindings/runtime.hpp"
#include "graph/dendrogram.hpp"
#include "graph/spanning_tree.hpp"
#include "spectral/layout.hpp"

namespace bosket {
namespace {

void require_graph(const SparseRows& graph) {
  require(graph.rows > 0 && graph.rows == graph.columns && !graph.values.single,
          "Expected a square matrix of float64.");
}

void require_partition(const SparseRows& graph, const Array<Label>& labels) {
  require_graph(graph);
  require(labels.size() == graph.rows && all_below(labels, graph.rows),
          "Expected a label for each node.");
}

// One partition for each resolution, found side by side.
Shaped<Label> partitions(const SparseRows& graph, const Array<Label>& start,
                         const Array<double>& resolutions, Index iterations, Random random) {
  require_partition(graph, start);
  Buffer<Label> found(resolutions.size() * graph.rows);
  budget_threads(24.0 * graph.starts[graph.rows]);
  Stage stage("communities", resolutions.size());
  parallel_for(resolutions.size(), [&](Index at) {
    const Buffer<Label> labels = leiden(graph, {start.data(), start.data() + start.size()},
                                        {resolutions.data()[at], iterations}, random);
    std::ranges::copy(labels, &found[at * graph.rows]);
    stage.advance();
  });
  return {std::move(found), {resolutions.size(), graph.rows}};
}

template <auto transform>
auto transformed(const SparseRows& graph, const Array<Label>& labels) {
  require_partition(graph, labels);
  Adjacency edges = transform(graph, span_of(labels));
  return fields(edges.weights, edges.neighbors, edges.starts);
}

// The dendrogram in which each pair in turn is merged, unless it has been. Heights count the
// merges.
Matrix merge_in_order(Index nodes, const Array<RowId>& pairs) {
  require(nodes > 0 && pairs.size() % 2 == 0 && all_below(pairs, nodes),
          "Expected pairs of nodes.");
  Edges in_turn(pairs.size() / 2);
  parallel_each(std::ssize(in_turn), [&](Index at) {
    in_turn[at] = Edge::between(pairs.data()[2 * at], pairs.data()[2 * at + 1], at);
  });
  Edges merges = kruskal(nodes, std::move(in_turn));
  for (Index at = 0; at < std::ssize(merges); ++at) merges[at].weight = at;
  require(std::ssize(merges) == nodes - 1, "Expected pairs that connect the nodes.");
  return linkage_matrix(merges);
}

Shaped<float> laid_out(const SparseRows& graph, const Array<double>& start, Index epochs,
                       Random random) {
  require_graph(graph);
  require(start.size() == 2 * graph.rows, "Expected two coordinates for each node.");
  return {lay_out(graph, start.data(), epochs, random), {graph.rows, 2}};
}

}  // namespace

void bind_leiden(py::module_& module) {
  module.def("leiden", partitions, "graph"_a, "start"_a, "resolutions"_a, "iterations"_a, "seed"_a,
             computes);
  module.def("aggregate", transformed<aggregate>, "graph"_a, "labels"_a, computes);
  module.def("confine", transformed<confine>, "graph"_a, "labels"_a, computes);
  module.def("merge_in_order", merge_in_order, "nodes"_a, "pairs"_a, computes);
  module.def("lay_out", laid_out, "graph"_a, "start"_a, "epochs"_a, "seed"_a, computes);
}

}  // namespace bosket
