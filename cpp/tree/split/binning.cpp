#include "tree/split/binning.hpp"

#include "tree/split/scan.hpp"

namespace bosket {
namespace {

// Values share a bin if they share floor(bins r / (n + 1)), where r is a value's mean rank among
// the n rows. Returns the last rank of each bin.
std::vector<Rank> last_ranks(const Histogram& histogram, Binning binning) {
  const auto weight_of = [&](Index bin) { return sum_of(histogram[bin], histogram.width); };
  const bool keep_all = binning.only_if_needed && histogram.count <= binning.bins;
  CompensatedSum total, below;
  for (Index bin = 0; bin < histogram.count; ++bin) total += weight_of(bin);

  std::vector<Rank> lasts;
  double last_label = -1;
  for (Index bin = 0; bin < histogram.count; ++bin) {
    const double mean_rank = below.value() + (weight_of(bin) + 1) / 2;
    const double label = std::floor(binning.bins * mean_rank / (total.value() + 1) + 1e-12);
    if (label == last_label && !keep_all) lasts.pop_back();
    lasts.push_back(histogram.ranks[bin]);
    last_label = label;
    below += weight_of(bin);
  }
  return lasts;
}

}  // namespace

RankedTable binned(const RankedTable& table, Samples samples, Binning binning) {
  Buffer<Sample> unlabelled(samples.size());
  parallel_each(std::ssize(samples),
                [&](Index at) { unlabelled[at] = {samples[at].row, 0, samples[at].weight}; });
  RankedTable::Columns columns = table.columns();
  PerThread<HistogramBuilder> builders;
  parallel_for(table.size(), [&](Index at) {
    const RankedColumn& fine = table[at];
    if (!fine.type.numeric()) return;
    const Histogram histogram = builders.local()(table, at, statistics_of(unlabelled));
    const std::vector<Rank> lasts = last_ranks(histogram.known(fine), binning);

    const auto coarse = std::make_shared<RankedColumn>();
    coarse->has_missing = true;
    Buffer<Rank> bin_of;
    for (const Rank last : lasts) {
      bin_of.resize(last + 1, coarse->missing());
      coarse->values.push_back(fine.values[last]);
    }
    bin_of.resize(fine.missing() + 1, coarse->missing());
    Buffer<Rank> unpacked(fine.sparse ? table.rows() : 0, 0);
    table.ranks(at, statistics_of(samples), unpacked).visit([&](auto rank_of) {
      coarse->store(table.rows(), [&](Index row) { return bin_of[rank_of(row)]; });
    });
    columns[at] = coarse;
  });
  return {table.rows(), std::move(columns)};
}

}  // namespace bosket
