#include "tree/id3/id3.hpp"

#include "tree/grow/descent.hpp"
#include "tree/split/binning.hpp"
#include "tree/split/entropy.hpp"
#include "tree/split/scan.hpp"

namespace bosket {
namespace {

constexpr double slack = 1e-6;  // in bits

struct Scratch {
  HistogramBuilder build_histogram;
  std::vector<double> totals;
};

// A branch for each level or bin, and one more if rows of the node lack the value. If none does, a
// missing value takes the heaviest branch.
Test test_on(const RankedTable& table, Index at, const Histogram& histogram) {
  const RankedColumn& column = table[at];
  Test test = {.column = at, .branches = static_cast<Branch>(column.values.size())};
  if (column.type.numeric()) {
    for (Branch bin = 0; bin < test.branches; ++bin) test.add_step(column.values[bin], bin);
    test.steps.back().limit = infinity;
  } else {
    test = test_of_each_level(table, at);
  }
  if (histogram.has_missing(column)) {
    test.missing = test.branches++;
  } else {
    const auto weight_of = [&](Index bin) { return sum_of(histogram[bin], histogram.width); };
    const Rank heaviest = histogram.ranks[first_heaviest(histogram.count, weight_of)];
    test.missing = branch_among(test.steps, column.values[heaviest]);
  }
  return test;
}

}  // namespace

Learner id3(const Id3Options& options) {
  return {
      [options](const RankedTable& ranked, const Target& target, Buffer<Sample>& samples, Random) {
        const RankedTable table = binned(ranked, samples, {options.bins, /*only_if_needed=*/true});
        PerThread<Scratch> scratch;
        TreeBuilder builder(target.width, /*recorded=*/1);
        const auto expand = [&](GrowingNode& node, Samples rows, Index depth) {
          node.count_classes(rows);
          if (rows.empty() || depth == options.max_depth) return;
          if (std::ranges::max(node.values) == 1) return;

          std::vector<double> gains(table.size());
          const LabelStatistics terms = statistics_of(rows, target.width);
          for_each_column(table.size(), terms.rows, scratch, [&](Index column, Scratch& own) {
            const Histogram histogram = own.build_histogram(table, column, terms);
            pool(histogram, own.totals);
            gains[column] = information_gained(histogram, own.totals) / node.weight;
          });
          Index best = -1;
          for (Index column = 0; column < table.size(); ++column) {
            if (gains[column] > (best < 0 ? 0 : gains[best]) + slack) best = column;
          }
          if (best < 0) return;
          node.statistics()[0] = gains[best];
          builder.split(node,
                        test_on(table, best, scratch.local().build_histogram(table, best, terms)));
        };

        grow_downwards(table, builder.root(), samples, expand);
        return builder.finish(/*empty=*/0.0);
      }};
}

}  // namespace bosket
