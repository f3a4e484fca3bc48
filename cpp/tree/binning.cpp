#include "tree/binning.hpp"

#include "tree/scan.hpp"

namespace bosket {
namespace {

// Values share a bin if they share floor(bins r / (n + 1)), where r is a value's mean rank among
// the n rows. Returns the last rank of each bin.
std::vector<Rank> last_ranks(const Groups& groups, Binning binning) {
  const auto weight_of = [&](Index group) { return sum_of(groups[group], groups.width); };
  const bool keep_all = binning.only_if_needed && groups.count <= binning.bins;
  Sum total, below;
  for (Index group = 0; group < groups.count; ++group) total += weight_of(group);

  std::vector<Rank> lasts;
  double last_label = -1;
  for (Index group = 0; group < groups.count; ++group) {
    const double mean_rank = below.value() + (weight_of(group) + 1) / 2;
    const double label = std::floor(binning.bins * mean_rank / (total.value() + 1) + 1e-12);
    if (label == last_label && !keep_all) lasts.pop_back();
    lasts.push_back(groups.ranks[group]);
    last_label = label;
    below += weight_of(group);
  }
  return lasts;
}

}  // namespace

RankedTable binned(const RankedTable& table, Samples samples, Binning binning) {
  Buffer<Sample> unlabelled(samples.size());
  std::ranges::transform(samples, unlabelled.begin(),
                         [](Sample sample) { return Sample{sample.row, 0, sample.weight}; });
  RankedTable::Columns columns = table.columns();
  PerThread<Tally> tallies;
  parallel_for(table.size(), [&](Index at) {
    const RankedColumn& fine = table[at];
    if (!fine.type.numeric()) return;
    const Groups groups = tallies.local()(table, at, terms_of(unlabelled));
    const std::vector<Rank> lasts = last_ranks(groups.known(fine), binning);

    const auto coarse = std::make_shared<RankedColumn>();
    coarse->has_missing = true;
    Buffer<Rank> bin_of;
    for (const Rank last : lasts) {
      bin_of.resize(last + 1, coarse->missing());
      coarse->values.push_back(fine.values[last]);
    }
    bin_of.resize(fine.missing() + 1, coarse->missing());
    Buffer<Rank> unpacked;
    table.ranks(at, terms_of(samples), unpacked).visit([&](auto rank_of) {
      Buffer<Rank> bins(table.rows(), coarse->missing());
      for (const Sample& sample : samples) bins[sample.row] = bin_of[rank_of(sample.row)];
      coarse->store(table.rows(), [&](Index row) { return bins[row]; });
    });
    columns[at] = coarse;
  });
  return {table.rows(), std::move(columns)};
}

}  // namespace bosket
