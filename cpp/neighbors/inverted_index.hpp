// An exact search among sparse rows, by filter and refine.
//
// The most frequent columns are the head, and the others the tail. A query sums its products over
// the lists of its tail, which are short. With the rows that it has not met there it shares only
// the head, and by Cauchy-Schwarz that product is at most that of the two heads' lengths. A k-d
// tree on the lengths of head and tail applies this bound to many rows at once. In text it rules
// out nearly all, as stop words weigh little. The leaves that remain multiply their heads as dense
// panels.
#pragma once

#include "metric/metric.hpp"
#include "metric/postings.hpp"
#include "neighbors/kd_tree.hpp"

namespace bosket {

class InvertedIndex {
 public:
  // The metric has a sparse embedding.
  explicit InvertedIndex(const Metric& metric);

 private:
  friend class Probe;

  struct Lengths {
    double square;  // of the whole row
    double head;
  };

  explicit InvertedIndex(const OwnedSparseRows& embedded);
  Points lengths_of(const SparseRows& rows) const;

  Postings postings_;
  double least_frequent_;  // the entries of a column of the head
  KdTree tree_;
  Buffer<Lengths> lengths_;  // by position
  Buffer<RowId> positions_;  // by row
  Index longest_ = 0;        // the most entries in a row
};

// One query after another against an index, as batches of candidates.
class Probe {
 public:
  struct Candidate {
    double least;  // a lower bound on the squared distance in the embedding
    RowId row;
  };

  explicit Probe(const InvertedIndex& index);

  void start(const SparseEmbedding& queries, RowId row);

  // Further rows that may be within `outer`, which must not grow; none when they have run out.
  std::span<Candidate> next(double outer);

  // Whether the rows of the last batch, and all that are left, share no column with the query.
  bool is_past_shared() const { return is_past_shared_; }

  // Whether the query shares a column of the tail with a row.
  bool has_met(RowId row) const {
    const RowId position = index_.positions_[row];
    return met_[position / mask_width] >> position % mask_width & 1;
  }

  bool is_zero() const { return entries_.empty(); }

 private:
  struct Term {
    const Postings::Column* column;
    double value;
  };
  struct Waiting {
    NodeId node;
    double least;
  };

  void forget();
  void sum_tail();
  void take_met(double outer);
  void take_leaf(NodeId leaf, double outer);
  double least_in(NodeId node) const;

  const InvertedIndex& index_;

  std::vector<SparseEntry> entries_;
  std::vector<Term> tail_;
  std::vector<std::int32_t> head_slots_;
  std::vector<double> head_values_;
  double square_ = 0, head_length_ = 0, tail_length_ = 0;
  double rounding_ = 0;  // of a bound, as a share of the two rows' squares

  Buffer<double> sums_;  // by position: the product of the tails
  // The positions that have a sum. Where they would be many, none is noted, and leaves take them.
  bool notes_met_ = true;
  Buffer<Mask> met_;
  Buffer<RowId> met_list_;
  Index met_count_ = 0, met_taken_ = 0;

  std::vector<Waiting> waiting_;
  bool is_past_shared_ = false;
  Buffer<Candidate> batch_;
  Index batch_size_ = 0, batch_goal_ = 0;
};

// The pairs that a search still wants: nearer ones, and at this distance those up to this row.
struct PairLimit {
  double distance;
  RowId row = INT32_MAX;

  auto operator<=>(const PairLimit&) const = default;
};

// Any number of threads may search at once.
class InvertedSearch {
 public:
  InvertedSearch(const Metric& queries, const Metric& targets, const InvertedIndex& index)
      : queries_(queries), targets_(targets), index_(index) {}

  // Calls offer(target, distance) for the targets within the limit, about nearest first. It may
  // lower the limit, and a negative one ends the search. Before a distance is computed,
  // wanted(target) may pass the pair over.
  template <class Wanted, class Offer>
  void for_each(RowId query, const PairLimit& limit, Wanted wanted, Offer offer) const {
    const SparseEmbedding& embedding = *queries_.sparse_embedding();
    double outer = embedding.outer(limit.distance);
    const auto refine = [&](RowId target) {
      if (!wanted(target)) return;
      const double distance = queries_.distance(query, targets_, target);
      if (PairLimit{distance, target} > limit) return;
      offer(target, distance);
      outer = limit.distance < 0 ? -infinity : embedding.outer(limit.distance);
    };
    const auto farther = [](Probe::Candidate a, Probe::Candidate b) { return a.least > b.least; };

    Probe& probe = probes_.local(index_);
    probe.start(embedding, query);
    for (std::span<Probe::Candidate> batch; !(batch = probe.next(outer)).empty();) {
      if (!probe.is_past_shared()) {
        auto end = std::remove_if(batch.begin(), batch.end(),
                                  [&](Probe::Candidate each) { return !wanted(each.row); });
        std::make_heap(batch.begin(), end, farther);
        for (; end != batch.begin() && batch[0].least <= outer; --end) {
          refine(batch[0].row);
          std::pop_heap(batch.begin(), end, farther);
        }
      } else if (const auto apart = embedding.disjoint_distance(); apart && !probe.is_zero()) {
        // All that are left tie, so the lowest rows are the only ones to see.
        const Index rows = targets_.size();
        for (RowId target = 0; target < rows && PairLimit{*apart, target} <= limit; ++target) {
          if (!probe.has_met(target) && wanted(target)) offer(target, *apart);
        }
        return;
      } else {
        for (const auto [least, target] : batch) {
          if (least <= outer) refine(target);
        }
      }
    }
  }

  static constexpr auto any_target = [](RowId) { return true; };

 private:
  const Metric& queries_;
  const Metric& targets_;
  const InvertedIndex& index_;
  mutable PerThread<Probe> probes_;
};

}  // namespace bosket
