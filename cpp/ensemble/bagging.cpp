#include "ensemble/bagging.hpp"

namespace bosket {
namespace {

// Gives the classes of each output the same total weight.
void balance(std::span<Sample> samples, const Target& target) {
  const auto class_of = [&](const Sample& sample, Index output) {
    return target.classes[sample.row * target.outputs + output];
  };
  std::vector<double> totals(target.width), classes(target.outputs);
  double weight = 0;
  for (const Sample& sample : samples) {
    weight += sample.weight;
    for (Index output = 0; output < target.outputs; ++output) {
      classes[output] += totals[class_of(sample, output)] == 0;
      totals[class_of(sample, output)] += sample.weight;
    }
  }
  for (Sample& sample : samples) {
    for (Index output = 0; output < target.outputs; ++output) {
      sample.weight *= weight / (classes[output] * totals[class_of(sample, output)]);
    }
  }
}

}  // namespace

Buffer<RowId> Bags::draw(Index member) const {
  if (draws == 0) return row_range(0, rows);
  Random own = random(member, 0);
  if (replace) return RowSampler(rows, weights).draw(draws, own);

  // Each row waits an exponential time at the rate of its weight, and the first to come are drawn.
  struct Arrival {
    double time;
    RowId row;
  };
  Buffer<Arrival> arrivals;
  double latest = infinity;  // at which a row may still be among the first
  const auto keep_first = [&] {
    parallel_sort(arrivals, [](const Arrival& arrival) { return arrival.time; });
    if (std::ssize(arrivals) < draws) return;
    arrivals.resize(draws);
    latest = arrivals.back().time;
  };
  for (RowId row = 0; row < rows; ++row) {
    if (!(weights[row] > 0)) continue;
    const double chance = own.uniform();
    if (chance > latest * weights[row] * (1 + tie_tolerance)) continue;  // as -log(1 - u) >= u
    arrivals.push_back({-std::log1p(-chance) / weights[row], row});
    if (std::ssize(arrivals) == 4 * draws) keep_first();
  }
  keep_first();
  Buffer<RowId> drawn(arrivals.size());
  for (Index at = 0; at < std::ssize(drawn); ++at) drawn[at] = arrivals[at].row;
  return drawn;
}

Buffer<double> Bags::weights_of(Index member) const {
  Buffer<double> counts(rows, 0.0);
  for (const RowId row : draw(member)) counts[row] += draws == 0 ? weights[row] : 1;
  return counts;
}

Buffer<RowId> draw_columns(const Bags& bags, Index member, Index columns, Index count,
                           bool replace) {
  Random random = bags.random(member, 2);
  return replace ? RowSampler(columns, {}).draw(count, random)
                 : sample_distinct(columns, count, random);
}

std::vector<Tree> grow_bagged(const Learner& learner, const RankedTable& table,
                              const Target& target, const Bags& bags,
                              const BaggingOptions& options) {
  std::vector<Tree> trees(options.members);
  budget_threads(130.0 * table.rows() +
                 histogram_bytes(table, target));  // samples and their copies
  Stage stage("growing trees", options.members);
  parallel_for(options.members, [&](Index at) {
    const Index member = options.first_member + at;
    Buffer<Sample> samples =
        samples_of(table.rows(), target, [&, counts = bags.weights_of(member)](RowId row) {
          return counts[row] * options.factors[row];
        });
    if (options.balance) balance(samples, target);

    const Index count = std::ssize(options.columns) / options.members;
    RankedTable::Columns own;
    for (const RowId column : options.columns.subspan(at * count, count)) {
      own.push_back(table.columns()[column]);
    }
    const RankedTable narrowed(table.rows(), std::move(own));
    trees[at] = learner.grow(count ? narrowed : table, target, samples, bags.random(member, 1));
    stage.advance();
  });
  return trees;
}

}  // namespace bosket
