#include "partition/kmeans/minibatch.hpp"

#include "centers/centers.hpp"
#include "centers/cluster_sums.hpp"
#include "runtime/sampling.hpp"

namespace bosket {
namespace {

void move_starved_centers(const Observations& data, RowIds batch, MiniBatchState& state,
                          double ratio, Random random) {
  std::vector<RowId> offered;
  std::ranges::copy_if(batch, std::back_inserter(offered),
                       [&](RowId row) { return data.weights[row] > 0; });
  Vector& weights = state.weights;
  Buffer<Label> lightest = row_range(0, weights.size());
  std::ranges::stable_sort(lightest, {}, [&](Label center) { return weights[center]; });
  const Index starved = std::min<Index>({(weights.array() < ratio * weights.maxCoeff()).count(),
                                         std::ssize(offered) / 2, weights.size() - 1});

  const Buffer<RowId> positions = sample_distinct(std::ssize(offered), starved, random);
  for (Index at = 0; at < starved; ++at) {
    state.centers.row(lightest[at]) = data.take({&offered[positions[at]], 1});
    // As heavy as the lightest that stays, so that it is not moved again at once.
    weights[lightest[at]] = weights[lightest[starved]];
  }
}

}  // namespace

MiniBatchStep minibatch_step(const Observations& data, RowIds batch, MiniBatchState& state,
                             double reassignment_ratio, Random random) {
  const Index clusters = state.centers.rows();
  state.rows_since_review += std::ssize(batch);
  const bool review = state.rows_since_review >= 10 * clusters || state.weights.minCoeff() == 0;

  const auto centers = Centers::prepare(data, state.centers);
  const Buffer<Label> labels = centers->nearest(batch);
  const double batch_inertia = inertia(data, *centers, batch, labels.data());

  ClusterSums sums(data, clusters);
  for (Label center = 0; center < clusters; ++center) {
    sums.start_from(center, &state.centers(center, 0), state.weights[center]);
  }
  sums.apply(initial_moves(batch, labels.data()));
  const double shift = sums.update(state.centers);
  for (Label center = 0; center < clusters; ++center) state.weights[center] = sums.weight(center);

  if (review) {
    state.rows_since_review = 0;
    move_starved_centers(data, batch, state, reassignment_ratio, random);
  }
  return {batch_inertia, shift};
}

MiniBatchResult minibatch_kmeans(const Observations& data, Matrix centers,
                                 const MiniBatchOptions& options, Random random) {
  const Observations unweighted(data.metric(), Weights());
  RowSampler sampler(data.size(), data.weights);
  const auto batch_size = static_cast<double>(options.batch_size);
  const double smoothing = std::min(2 * batch_size / static_cast<double>(data.size() + 1), 1.0);
  const Index clusters = centers.rows();

  MiniBatchResult result{.state = {std::move(centers), Vector::Zero(clusters), 0}, .steps = 0};
  double& smoothed = result.mean_distance;
  double lowest = infinity;
  Stage stage("mini-batches", options.max_steps);
  for (Index without_improvement = 0; result.steps < options.max_steps;) {
    const Buffer<RowId> batch = sampler.draw(options.batch_size, random);
    const MiniBatchStep step = minibatch_step(
        unweighted, batch, result.state, options.reassignment_ratio, random.stream(result.steps));
    stage.advance();

    // The first step measures only the starting centres, so the average restarts after it.
    const double distance = step.inertia / batch_size;
    smoothed = ++result.steps <= 2 ? distance : smoothed * (1 - smoothing) + distance * smoothing;
    if (result.steps == 1) continue;
    if (options.tolerance > 0 && step.shift <= options.tolerance) break;
    without_improvement = smoothed < lowest ? 0 : without_improvement + 1;
    lowest = std::min(lowest, smoothed);
    if (without_improvement >= options.max_no_improvement) break;
  }
  return result;
}

}  // namespace bosket
