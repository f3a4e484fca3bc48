#include "partition/medoids/pam.hpp"

#include <optional>

#include "metric/distinct.hpp"
#include "metric/precomputed.hpp"
#include "metric/tiles.hpp"
#include "partition/medoids/medoids.hpp"
#include "runtime/sampling.hpp"
#include "runtime/tuning.hpp"

namespace bosket {
namespace {

using kernel::panel_width;

// Which of equally good candidates wins. R's cluster::pam takes the last in BUILD, then the first.
enum class Tie { first, last };

// The cheapest of all swaps, if it costs less than `incumbent`.
std::optional<Swap> best_swap(Medoids& medoids, double incumbent, Tie tie) {
  const auto better = [tie](const Swap& one, const Swap& other) {
    if (one.cost != other.cost) return one.cost < other.cost;
    return tie == Tie::first ? one.candidate < other.candidate : one.candidate > other.candidate;
  };
  std::vector<Swap> promising;
  for (Index first = 0; first < medoids.candidates(); first += panel_width) {
    const Medoids::LowerBounds lower_bounds = medoids.lower_bounds(first / panel_width);
    for (Index at = 0; at < panel_width; ++at) {
      if (lower_bounds[at] < incumbent)
        promising.push_back({lower_bounds[at], static_cast<RowId>(first + at)});
    }
  }
  std::ranges::sort(promising, better);
  Swap best;
  for (const Swap& bound : promising) {
    if (better(best, bound)) break;
    best = std::min(best, medoids.price(bound.candidate), better);
  }
  return best.cost < incumbent ? std::optional(best) : std::nullopt;
}

void build(Medoids& medoids, Index clusters) {
  Stage stage("BUILD", clusters);
  while (medoids.size() < clusters) {
    medoids.add_vacancy();
    medoids.apply(best_swap(medoids, infinity, Tie::last).value());
    stage.advance();
  }
}

PamResult swap_best(Medoids& medoids, Index max_iter) {
  Stage stage("swaps", max_iter);
  for (Index pass = 1; pass <= max_iter; ++pass) {
    const std::optional<Swap> swap = best_swap(medoids, medoids.cost(), Tie::first);
    if (!swap) return {medoids.positions(), medoids.cost(), pass, true};
    medoids.apply(*swap);
    stage.advance();
  }
  return {medoids.positions(), medoids.cost(), max_iter, false};
}

// Goes round the candidates until all have had their turn since the last swap.
PamResult swap_eagerly(Medoids& medoids, Index max_iter) {
  Index idle = 0, filtered_panel = -1;
  Medoids::LowerBounds lower_bounds;
  for (Index pass = 1; pass <= max_iter; ++pass) {
    Stage stage("a round of swaps", medoids.candidates());
    for (RowId candidate = 0; candidate < medoids.candidates(); ++candidate, stage.advance()) {
      const Index panel = candidate / panel_width;
      if (std::exchange(filtered_panel, panel) != panel) lower_bounds = medoids.lower_bounds(panel);
      const bool promising =
          !medoids.has_like(candidate) && lower_bounds[candidate % panel_width] < medoids.cost();
      if (const Swap swap = promising ? medoids.price(candidate) : Swap();
          swap.cost < medoids.cost()) {
        medoids.apply(swap);
        idle = 0;
        filtered_panel = -1;
      } else if (++idle == medoids.candidates()) {
        return {medoids.positions(), medoids.cost(), pass, true};
      }
    }
  }
  return {medoids.positions(), medoids.cost(), max_iter, false};
}

// The starts and the result are positions in the population.
PamResult best_of(const Population& population, std::span<const Buffer<RowId>> starts,
                  const PamOptions& options) {
  Bfloat16Matrix bounds(population.metric, population.rows, options.budget);
  PamResult best{.cost = infinity};
  for (const Buffer<RowId>& start : starts) {
    Medoids medoids(population, bounds, start);
    build(medoids, options.clusters);
    PamResult result = (options.eager ? swap_eagerly : swap_best)(medoids, options.max_iter);
    if (result.cost < best.cost) best = std::move(result);
  }
  return best;
}

// Pricing a swap measures many pairs anew. That is cheaper than a large matrix only for short rows.
bool swaps_repay_a_matrix(const Metric& metric, Index points) {
  if (dynamic_cast<const PrecomputedMetric*>(&metric)) return false;
  return !metric.embedding() ||
         std::pow(points, 2) / metric.embedding()->dimensions() < tuning::medoid_matrix;
}

// `best_of` on a matrix of the distinct rows, if that pays and fits beside the bfloat16 one.
PamResult best_on_distinct_rows(const Population& population, std::span<const Buffer<RowId>> starts,
                                PamOptions options) {
  const Subset members(population.metric, population.rows);
  const DistinctRows distinct(members);
  const Index points = distinct.points().size();
  const double bytes = 8 * std::pow(points, 2), bounds_bytes = 2 * std::pow(population.size(), 2);
  if (!swaps_repay_a_matrix(population.metric, points) || bytes + bounds_bytes > options.budget) {
    return best_of(population, starts, options);
  }
  Buffer<double> distances(points * points);
  pairwise_distances(distinct.points(), distinct.points(), distances.data());
  const auto matrix = PrecomputedMetric::known_symmetric({{distances.data()}, points, points});
  options.budget -= bytes;
  return best_of({matrix, distinct.point_of_each_row(), population.weights}, starts, options);
}

PamResult search(const Population& population, std::vector<Buffer<RowId>> starts,
                 const PamOptions& options) {
  for (Buffer<RowId>& start : starts) {
    for (RowId& row : start) {
      row = static_cast<RowId>(std::ranges::find(population.rows, row) - population.rows.begin());
    }
  }
  PamResult result = best_on_distinct_rows(population, starts, options);
  for (RowId& medoid : result.medoids) medoid = population.rows[medoid];
  return result;
}

Buffer<RowId> weighted_rows(const Metric& metric, Weights weights) {
  return parallel_select(metric.size(), [&](Index row) { return weights[row] > 0; });
}

Population populate(const Metric& metric, Weights weights, Buffer<RowId> rows) {
  Population population{metric, std::move(rows)};
  for (const RowId row : population.rows) population.weights.push_back(weights[row]);
  return population;
}

// Priority sampling (Duffield, Lund and Thorup 2007): the rows of highest weight / uniform number.
// Raised to the highest priority left out, their weights make each cost an unbiased estimate.
Population draw_sample(const Metric& metric, Weights weights, RowIds certain, Index size,
                       Random random) {
  using Entry = std::pair<double, RowId>;  // the negated priority
  std::vector<Entry> entries;
  const auto trim = [&] {
    std::ranges::nth_element(entries, entries.begin() + size);
    entries.resize(size + 1);
    return entries.back().first;
  };
  std::vector<bool> is_certain(metric.size());
  for (const RowId row : certain) is_certain[row] = true;
  double cutoff = 0;
  serial_each(metric.size(), [&](RowId row) {
    const double priority = weights[row] / (1 - random.uniform());
    if (is_certain[row]) {
      entries.emplace_back(-infinity, row);
    } else if (-priority < cutoff) {
      entries.emplace_back(-priority, row);
    }
    if (std::ssize(entries) > 2 * size + 1) cutoff = trim();
  });
  const double threshold = std::ssize(entries) > size ? -trim() : 0;

  Buffer<RowId> rows(std::min(std::ssize(entries), size));
  for (Index at = 0; at < std::ssize(rows); ++at) rows[at] = entries[at].second;
  std::ranges::sort(rows);
  Population sample = populate(metric, weights, std::move(rows));
  for (Index at = 0; at < sample.size(); ++at) {
    if (!is_certain[sample.rows[at]]) sample.weights[at] = std::max(sample.weights[at], threshold);
  }
  return sample;
}

double total_cost(const Metric& metric, Weights weights, RowIds medoids) {
  const auto part = [&](Index begin, Index end) {
    CompensatedSum cost;
    for (Index row = begin;
         const auto& found : two_nearest(metric, row_range(begin, end), metric, medoids)) {
      cost += weights[row++] * found.distance;
    }
    return cost;
  };
  return parallel_reduce(metric.size(), 4096, part, add_up).value();
}

}  // namespace

PamResult pam(const Metric& metric, Weights weights, RowIds start, const PamOptions& options) {
  const Buffer<RowId> given(start.begin(), start.end());
  return search(populate(metric, weights, weighted_rows(metric, weights)), {given}, options);
}

PamResult random_pam(const Metric& metric, Weights weights, Index starts, Random random,
                     const PamOptions& options) {
  const Buffer<RowId> rows = weighted_rows(metric, weights);
  Buffer<RowId> shuffled = sample_distinct(std::ssize(rows), std::ssize(rows), random);
  for (RowId& position : shuffled) position = rows[position];
  std::vector<Buffer<RowId>> drawn;
  for (Index start = 0; start < starts; ++start) {
    checkpoint();
    drawn.push_back(random_rows(metric.size(), weights, options.clusters, random.stream(start)));
  }
  return search(populate(metric, weights, std::move(shuffled)), drawn, options);
}

Buffer<RowId> clara(const Metric& metric, Weights weights, Random random,
                    const ClaraOptions& options) {
  const PamOptions to_the_end{.clusters = options.clusters,
                              .eager = false,
                              .max_iter = std::numeric_limits<RowId>::max(),
                              .budget = options.budget};
  Stage stage("samples", options.samples);
  Buffer<RowId> best;
  double lowest = infinity;
  for (Index draw = 0; draw < options.samples; ++draw, stage.advance()) {
    const Population sample =
        draw_sample(metric, weights, best, options.sample_size, random.stream(draw));
    Buffer<RowId> medoids = search(sample, {Buffer<RowId>()}, to_the_end).medoids;
    if (const double cost = total_cost(metric, weights, medoids); best.empty() || cost < lowest) {
      best = std::move(medoids);
      lowest = cost;
    }
    if (sample.size() == metric.size()) break;
  }
  return best;
}

}  // namespace bosket
