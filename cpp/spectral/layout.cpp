#include "spectral/layout.hpp"

#include <cmath>

#include "graph/adjacency.hpp"
#include "runtime/sort.hpp"

namespace bosket {
namespace {

constexpr Index smoothing_steps = 60, pulls = 4, pushes = 16;
constexpr float first_side = 10, longest_step = 4;

struct Place {
  float x, y;
};

// Replaces a coordinate by its rank, so that a few stray nodes do not take all the room.
void spread_evenly(Buffer<Place>& places, float Place::* axis) {
  Buffer<RowId> order = row_range(0, std::ssize(places));
  parallel_sort(order, [&](RowId node) { return double{places[node].*axis}; });
  for (std::size_t rank = 0; rank < order.size(); ++rank)
    places[order[rank]].*axis = first_side * rank / order.size();
}

// Lets the places diffuse along the edges, which gathers each community. Of noise, that leaves a
// blend of the Laplacian's lowest eigenvectors.
Buffer<Place> diffused(const SparseRows& graph, const Buffer<double>& degrees,
                       const double* start) {
  Buffer<Place> places(graph.rows), next(graph.rows);
  for (Place& place : places) place = {float(start[0]), float(start[1])}, start += 2;
  for (Index step = 0; step < smoothing_steps; ++step, std::swap(places, next)) {
    parallel_each(graph.rows, 1024, [&](Index node) {
      const double own = degrees[node] > 0 ? degrees[node] / 4 : 1;
      double x = own * places[node].x, y = own * places[node].y;
      graph.for_each(node, [&](RowId other, double weight) {
        if (other != node) x += weight * places[other].x, y += weight * places[other].y;
      });
      next[node] = {float(x / (degrees[node] + own)), float(y / (degrees[node] + own))};
    });
    // Where the graph mixes quickly, the differences would soon be lost in rounding.
    if (step % 20 == 19) spread_evenly(next, &Place::x), spread_evenly(next, &Place::y);
  }
  return places;
}

// A node's steps down the gradient, with the likeness of two places taken as 1 / (1 + distance^2).
Place moved(const SparseRows& graph, RowId node, double degree, const Buffer<Place>& places,
            float rate, Random random) {
  Place own = places[node];
  const auto pull = [&](Place other) {
    const float x = other.x - own.x, y = other.y - own.y;
    const float share = std::min(2 * rate / (1 + x * x + y * y), 0.5f);
    own.x += share * x, own.y += share * y;
  };
  // Systematic sampling of the edges, by weight.
  double due = random.uniform() * degree / pulls;
  graph.for_each(node, [&](RowId other, double weight) {
    if (other == node) return;
    for (due -= weight; due < 0; due += degree / pulls) pull(places[other]);
  });

  float x[pushes], y[pushes];
  for (Index at = 0; at < pushes; ++at) {
    const Place other = places[((random.bits() >> 32) * graph.rows) >> 32];
    x[at] = own.x - other.x, y[at] = own.y - other.y;
  }
  for (Index at = 0; at < pushes; ++at) {
    const float square = x[at] * x[at] + y[at] * y[at];
    const float force = 1 / ((0.001f + square) * (1 + square));
    x[at] = std::clamp(force * x[at], -longest_step, longest_step);
    y[at] = std::clamp(force * y[at], -longest_step, longest_step);
  }
  for (Index at = 0; at < pushes; ++at) own.x += rate * x[at], own.y += rate * y[at];
  return own;
}

}  // namespace

Buffer<float> lay_out(const SparseRows& graph, const double* start, Index epochs, Random random) {
  Stage stage("map", epochs);
  const Buffer<double> degrees = degrees_of(graph, Loops::dropped);
  Buffer<Place> places = diffused(graph, degrees, start), next(graph.rows);
  for (Index epoch = 0; epoch < epochs; ++epoch, std::swap(places, next), stage.advance()) {
    const float rate = 1 - static_cast<float>(epoch) / static_cast<float>(epochs);
    const Random draws = random.stream(epoch);
    parallel_each(graph.rows, 512, [&](Index node) {
      next[node] = moved(graph, node, degrees[node], places, rate, draws.stream(node));
    });
  }
  Buffer<float> coordinates;
  for (const Place place : places) coordinates.insert(coordinates.end(), {place.x, place.y});
  return coordinates;
}

}  // namespace bosket
