// Mini-batch k-means (Sculley 2010): each centre is the running mean of the rows it has been given.
#pragma once

#include "centers/observations.hpp"

namespace bosket {

struct MiniBatchState {
  Matrix centers;
  Vector weights;           // what each centre has been given
  Index rows_since_review;  // since starved centres were last looked for
};

struct MiniBatchStep {
  double inertia;  // of the batch, before the step
  double shift;    // the centres' total squared shift
};

// One step on the given rows. Every 10 k rows, and while a centre has had none, the centres that
// weigh less than `reassignment_ratio` times the heaviest move to random rows of the batch.
MiniBatchStep minibatch_step(const Observations& data, RowIds batch, MiniBatchState& state,
                             double reassignment_ratio, Random random);

struct MiniBatchOptions {
  Index batch_size;
  Index max_steps;
  Index max_no_improvement;  // steps without a new low of the smoothed inertia
  double tolerance;          // on the shift; 0 for none
  double reassignment_ratio;
};

struct MiniBatchResult {
  MiniBatchState state;
  Index steps;
  double mean_distance;  // smoothed over the batches
};

// Steps on batches drawn in proportion to the weights, in which each row then counts once.
MiniBatchResult minibatch_kmeans(const Observations& data, Matrix centers,
                                 const MiniBatchOptions& options, Random random);

}  // namespace bosket
