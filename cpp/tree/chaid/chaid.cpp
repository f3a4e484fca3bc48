#include "tree/chaid/chaid.hpp"

#include <array>
#include <stdexcept>

#include "tree/chaid/merging.hpp"
#include "tree/grow/descent.hpp"
#include "tree/split/binning.hpp"

namespace bosket {
namespace {

// Drops the rows without case weight and those that lack every predictor, unless no row is left.
void drop_unusable(const RankedTable& table, Weights case_weights, Buffer<Sample>& samples) {
  const auto drop_if = [&](auto unusable) {
    if (!std::ranges::all_of(samples, unusable)) std::erase_if(samples, unusable);
  };
  if (!case_weights.uniform())
    drop_if([&](const Sample& sample) { return case_weights[sample.row] == 0; });
  if (!std::ranges::all_of(table.columns(), &RankedColumn::has_missing)) return;
  std::vector<bool> has_value(table.rows());
  Buffer<Rank> unpacked;
  for (Index at = 0; at < table.size(); ++at) {
    checkpoint();
    table.ranks(at, statistics_of(samples), unpacked).visit([&](auto rank_of) {
      for (const Sample& sample : samples) {
        if (rank_of(sample.row) != table[at].missing()) has_value[sample.row] = true;
      }
    });
  }
  drop_if([&](const Sample& sample) { return !has_value[sample.row]; });
}

// A value that no group holds goes to the largest group or, if it is ordered, to the one above it.
Test test_of(const Grouping& grouping, Index at, const RankedColumn& column) {
  const auto groups = static_cast<Branch>(grouping.sizes.size());
  const Branch largest = first_heaviest(groups, [&](Index group) { return grouping.sizes[group]; });
  const bool has_missing = grouping.ranks.back() == column.missing();
  const Index known = std::ssize(grouping.ranks) - has_missing;
  const auto value_of = [&](Index category) { return column.values[grouping.ranks[category]]; };
  const auto group_of = [&](Index category) { return grouping.group_of[category]; };

  Test test = {
      .column = at, .branches = groups, .missing = has_missing ? group_of(known) : largest};
  if (column.type.nominal) {
    test.route_levels(known, value_of, group_of, largest);
  } else {
    for (Index i = 0; i < known; ++i) test.add_step(value_of(i), group_of(i));
    test.steps.back().limit = infinity;
  }
  return test;
}

class Grower {
 public:
  Grower(const RankedTable& table, const Target& target, const ChaidOptions& options)
      : table_(table), target_(target), options_(options), test_(target, options) {}

  void expand(TreeBuilder& builder, GrowingNode& node, Samples rows, Index depth) {
    const bool varies = describe(node, rows);
    if (!varies || depth == options_.max_depth) return;
    if (node.weight < options_.min_split_weight * (1 - tie_tolerance)) return;

    const LabelStatistics terms = statistics_for(node, rows);
    std::vector<Grouping> groupings(table_.size());
    // Merging costs as much as tallying some hundreds of rows.
    for_each_column(table_.size(), terms.rows + 500, builders_,
                    [&](Index at, HistogramBuilder& build_histogram) {
                      groupings[at] = merge_categories(build_histogram(table_, at, terms),
                                                       table_[at], test_, options_);
                    });
    const bool forced = depth == 0 && options_.first_split >= 0;
    const Grouping* best = nullptr;
    for (const Grouping& grouping : groupings) {
      if (grouping.sizes.size() < 2) continue;
      if (forced && &grouping - groupings.data() != options_.first_split) continue;
      if (!best || clearly_below(grouping.log_p_adjusted(), best->log_p_adjusted()))
        best = &grouping;
    }
    if (!best || (!forced && best->log_p_adjusted() > std::log(options_.alpha_split))) return;

    const Index column = best - groupings.data();
    const TestResult& result = best->result;
    std::ranges::copy(std::array{result.statistic, result.df, result.df_within,
                                 best->log_multiplier, best->log_p_adjusted()},
                      node.statistics());
    builder.split(node, test_of(*best, column, table_[column]));
  }

 private:
  double case_weight(const Sample& sample) const {
    return sample.weight * options_.case_weights[sample.row];
  }

  // A node's size counts frequencies, and its values weigh cases. Returns whether the target
  // varies.
  bool describe(GrowingNode& node, Samples rows) {
    const double origin = target_.numbers ? target_.numbers[rows[0].row] : 0;
    const Index width = target_.width;
    const auto part = [&](Index begin, Index end) {
      std::vector<double> sums(width + 3);
      double frequency = 0, weight = 0, differing = 0;
      for (const Sample& sample : rows.subspan(begin, end - begin)) {
        const double amount = target_.numbers ? target_.numbers[sample.row] - origin : 1;
        differing += target_.numbers ? amount != 0 : sample.label != rows[0].label;
        frequency += sample.weight;
        weight += case_weight(sample);
        sums[sample.label] += case_weight(sample) * amount;
      }
      sums[width] = frequency, sums[width + 1] = weight, sums[width + 2] = differing;
      return sums;
    };
    const std::vector<double> sums = parallel_reduce(std::ssize(rows), light_block, part, add_each);
    node.weight = sums[width];
    node.statistics()[5] = sums[width + 1];
    for (Index k = 0; k < width; ++k) node.values[k] = origin + sums[k] / sums[width + 1];
    return sums[width + 2] > 0;
  }

  LabelStatistics statistics_for(GrowingNode& node, Samples rows) {
    if (target_.classes && options_.case_weights.uniform())
      return statistics_of(rows, target_.width);
    const Index per_row = target_.classes ? 2 : 4;
    Sample* terms = room_for(terms_.local(), per_row * std::ssize(rows));
    parallel_each(std::ssize(rows), [&](Index at) {
      const Sample& sample = terms[at * per_row] = rows[at];
      const double weight = case_weight(sample);
      terms[at * per_row + 1] = {sample.row,
                                 static_cast<std::int32_t>(target_.width + sample.label), weight};
      if (target_.classes) return;
      const double deviation = target_.numbers[sample.row] - node.values[0];
      terms[at * per_row + 2] = {sample.row, 2, weight * deviation};
      terms[at * per_row + 3] = {sample.row, 3, weight * deviation * deviation};
    });
    return {terms, std::ssize(rows), per_row, test_.width()};
  }

  const RankedTable& table_;
  const Target& target_;
  const ChaidOptions& options_;
  SignificanceTest test_;
  PerThread<Buffer<Sample>> terms_;
  PerThread<HistogramBuilder> builders_;
};

}  // namespace

Learner chaid(const ChaidOptions& options) {
  return {
      [options](const RankedTable& ranked, const Target& target, Buffer<Sample>& samples, Random) {
        if (!options.scores.empty() && std::ssize(options.scores) != target.width) {
          throw std::invalid_argument("Expected a score for each class.");
        }
        drop_unusable(ranked, options.case_weights, samples);
        const RankedTable table = binned(ranked, samples, {options.bins});
        Grower grower(table, target, options);
        TreeBuilder builder(target.width, /*recorded=*/6);
        grow_downwards(table, builder.root(), samples,
                       std::bind_front(&Grower::expand, &grower, std::ref(builder)));
        return builder.finish();
      }};
}

}  // namespace bosket
