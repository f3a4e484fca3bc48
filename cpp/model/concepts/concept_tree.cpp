// A concept's "guesses" are the values of its rows that one expects to guess from it: its size
// times the sum of P(value)^2. The category utility of K children is (their guesses - the parent's)
// / K, over the parent's size, which all moves share. Only the columns that the row has take part.
#include "model/concepts/concept_tree.hpp"

#include <cmath>

#include "runtime/parallel.hpp"

namespace bosket {
namespace {

using Counts = std::span<const std::int32_t>;

double dot(Counts a, Counts b) {
  std::uint64_t sum = 0;
  for (Index at = 0; at < std::ssize(a); ++at) {
    sum += std::uint64_t{static_cast<std::uint32_t>(a[at])} * static_cast<std::uint32_t>(b[at]);
  }
  return sum;
}

}  // namespace

struct ConceptTree::Normal {
  double count = 0, mean = 0, squares = 0;  // of the deviations from the mean

  Normal operator+(const Normal& other) const {
    if (other.count == 0) return *this;
    const double total = count + other.count, gap = other.mean - mean;
    const double share = other.count / total;
    return {total, mean + gap * share, squares + other.squares + gap * gap * count * share};
  }

  // The counterpart of a nominal column's squared counts. The acuity, 1, adds to the variance.
  double matches() const { return count > 0 ? count * count / std::sqrt(1 + squares / count) : 0; }
};

struct ConceptTree::Instance {
  struct Number {
    Index position;
    Normal value;
  };
  struct Gap {  // the levels of a nominal column that is missing
    Index first, levels;
  };
  std::vector<Index> levels;
  std::vector<Number> numbers;
  std::vector<Gap> gaps;

  // The guesses of a concept of this row alone.
  double known() const { return levels.size() + numbers.size(); }

  // Scores of a concept of `size` rows that are this close are tied: it bounds their rounding.
  double slack(double size) const { return 1e-13 * (size + 1) * known(); }

  double dot_where_known(Counts a, Counts b, double everywhere) const {
    for (const auto [first, count] : gaps) {
      everywhere -= dot(a.subspan(first, count), b.subspan(first, count));
    }
    return everywhere;
  }
};

struct ConceptTree::Guesses {
  double without = 0, with = 0;  // the row

  double gain() const { return with - without; }
};

// The two concepts that gain most from the row. Of tied ones the larger wins, and then the first.
struct ConceptTree::Hosts {
  struct Host {
    Id id = -1;
    Guesses guesses;
  };
  Host best, second;
  double total = 0;  // the guesses of all, without the row
};

ConceptTree::ConceptTree(std::vector<Attribute> attributes, FlatConcepts flat)
    : attributes_(std::move(attributes)),
      children_(flat.children.size()),
      sizes_(std::move(flat.sizes)),
      counts_(std::move(flat.counts)),
      squares_(sizes_.size()),
      moments_(std::move(flat.moments)) {
  for (const Attribute& attribute : attributes_) {
    attribute.levels == Attribute::numeric ? ++numeric_ : levels_ += attribute.levels;
  }
  Id next = 1;
  serial_each(std::ssize(sizes_), [&](Index id) {
    children_[id].resize(flat.children[id]);
    for (Id& child : children_[id]) child = next++;
    squares_[id] = dot(counts_of(id), counts_of(id));
  });
}

void ConceptTree::insert(DenseRows rows, RowIds order, double cutoff) {
  Stage stage("inserting rows", std::ssize(order));
  Instance instance;
  for (const RowId row : order) {
    checkpoint();
    read(rows, row, instance);
    insert(instance, cutoff);
    stage.advance();
  }
}

void ConceptTree::insert(const Instance& instance, double cutoff) {
  const auto give_own_leaf = [&](Id parent) {
    const Id leaf = create();
    count(leaf, instance);
    children_[parent].push_back(leaf);
  };
  Id node = 0;
  while (!children_[node].empty()) {
    const Hosts hosts = rank(children_[node], instance);
    const Move move = best_move(node, instance, hosts);
    if (move == Move::split) {
      split(node, hosts.best.id);
      continue;
    }
    count(node, instance);
    if (move == Move::create) return give_own_leaf(node);
    node = move == Move::merge ? merge(node, hosts.best.id, hosts.second.id) : hosts.best.id;
  }
  if (instance.known() - guesses(node, instance).gain() > cutoff + instance.slack(sizes_[node])) {
    const Id former = create();
    add(former, node);
    children_[node].push_back(former);
    give_own_leaf(node);
  }
  count(node, instance);
}

ConceptTree::Move ConceptTree::best_move(Id parent, const Instance& instance,
                                         const Hosts& hosts) const {
  const Index width = std::ssize(children_[parent]);
  const auto& [best, second, total] = hosts;
  const double surplus = total - guesses(parent, instance).with;

  Move chosen = Move::position;
  double highest = (surplus + best.guesses.gain()) / width;
  const auto consider = [&](Move move, double change, Index new_width) {
    const double utility = (surplus + change) / new_width;
    if (utility > highest + instance.slack(sizes_[parent])) chosen = move, highest = utility;
  };
  consider(Move::create, instance.known(), width + 1);
  if (width > 2) {
    const double apart = best.guesses.without + second.guesses.without;
    consider(Move::merge, merged_guesses(best.id, second.id, instance) - apart, width - 1);
  }
  if (const std::vector<Id>& below = children_[best.id]; !below.empty()) {
    const Hosts heirs = rank(below, instance);
    const double gain = std::max(heirs.best.guesses.gain(), second.guesses.gain());
    consider(Move::split, heirs.total - best.guesses.without + gain, width - 1 + std::ssize(below));
  }
  return chosen;
}

ConceptTree::Hosts ConceptTree::rank(std::span<const Id> concepts, const Instance& instance) const {
  const auto beats = [&](const Hosts::Host& host, const Hosts::Host& other) {
    if (other.id < 0) return true;
    const double lead = host.guesses.gain() - other.guesses.gain();
    const double slack = instance.slack(std::max(sizes_[host.id], sizes_[other.id]));
    return lead > slack || (lead >= -slack && sizes_[host.id] > sizes_[other.id]);
  };
  Hosts hosts;
  for (const Id id : concepts) {
    const Hosts::Host host{id, guesses(id, instance)};
    hosts.total += host.guesses.without;
    if (beats(host, hosts.best)) {
      hosts.second = std::exchange(hosts.best, host);
    } else if (beats(host, hosts.second)) {
      hosts.second = host;
    }
  }
  return hosts;
}

ConceptTree::Guesses ConceptTree::guesses(Id id, const Instance& instance) const {
  const Counts counts = counts_of(id);
  Index shared = 0;
  for (const Index level : instance.levels) shared += counts[level];
  double without = instance.dot_where_known(counts, counts, squares_[id]);
  double with = without + (2 * shared + std::ssize(instance.levels));
  for (const auto& [position, value] : instance.numbers) {
    const Normal before = normal(id, position);
    without += before.matches();
    with += (before + value).matches();
  }
  return {.without = without / std::max(sizes_[id], 1), .with = with / (sizes_[id] + 1.0)};
}

// Of the two concepts and the row together.
double ConceptTree::merged_guesses(Id a, Id b, const Instance& instance) const {
  const Counts of_a = counts_of(a), of_b = counts_of(b);
  double matches = instance.dot_where_known(of_a, of_a, squares_[a]) +
                   instance.dot_where_known(of_b, of_b, squares_[b]) +
                   instance.dot_where_known(of_a, of_b, dot(of_a, of_b)) * 2;
  for (const Index level : instance.levels) matches += 2.0 * of_a[level] + 2.0 * of_b[level] + 1;
  for (const auto& [position, value] : instance.numbers) {
    matches += (normal(a, position) + normal(b, position) + value).matches();
  }
  return matches / (1.0 + sizes_[a] + sizes_[b]);
}

ConceptTree::Id ConceptTree::merge(Id parent, Id a, Id b) {
  const Id merged = create();
  add(merged, a);
  add(merged, b);
  children_[merged] = {a, b};
  std::ranges::replace(children_[parent], a, merged);
  std::erase(children_[parent], b);
  return merged;
}

void ConceptTree::split(Id parent, Id child) {
  std::vector<Id>& siblings = children_[parent];
  const std::vector<Id> heirs = std::exchange(children_[child], {});
  siblings.insert(siblings.erase(std::ranges::find(siblings, child)), heirs.begin(), heirs.end());
  unused_.push_back(child);
}

Buffer<std::int32_t> ConceptTree::classify(DenseRows rows) const {
  Stage stage("classifying rows", rows.rows);
  Buffer<std::int32_t> leaves(rows.rows);
  parallel_blocks(rows.rows, block_for(64 * columns()), [&](Index begin, Index end) {
    Instance instance;
    for (Index row = begin; row < end; ++row) {
      read(rows, row, instance);
      Id node = 0;
      while (!children_[node].empty()) node = rank(children_[node], instance).best.id;
      leaves[row] = node;
    }
    stage.advance(end - begin);
  });
  return leaves;
}

void ConceptTree::read(DenseRows rows, Index row, Instance& instance) const {
  instance.levels.clear();
  instance.numbers.clear();
  instance.gaps.clear();
  Index first = 0, position = 0;
  for (Index column = 0; column < columns(); ++column) {
    const auto [levels, center, acuity] = attributes_[column];
    const double value = rows(row, column);
    if (levels == Attribute::numeric) {
      const double measured = acuity > 0 ? (value - center) / acuity : 0;
      if (!std::isnan(value))
        instance.numbers.push_back({position, {.count = 1, .mean = measured}});
      ++position;
    } else {
      if (value >= 0 && value < levels) {
        instance.levels.push_back(first + static_cast<Index>(value));
      } else {
        instance.gaps.push_back({first, levels});
      }
      first += levels;
    }
  }
}

ConceptTree::Id ConceptTree::create() {
  if (unused_.empty()) {
    unused_.push_back(std::ssize(sizes_));
    const Index count = std::ssize(sizes_) + 1;
    children_.resize(count);
    sizes_.resize(count);
    squares_.resize(count);
    counts_.resize(count * levels_);
    moments_.resize(count * 3 * numeric_);
  }
  const Id id = unused_.back();
  unused_.pop_back();
  sizes_[id] = 0;
  squares_[id] = 0;
  std::fill_n(counts_.data() + id * levels_, levels_, 0);
  std::fill_n(moments_.data() + id * 3 * numeric_, 3 * numeric_, 0.0);
  return id;
}

void ConceptTree::count(Id id, const Instance& instance) {
  ++sizes_[id];
  for (const Index level : instance.levels)
    squares_[id] += 2.0 * counts_[id * levels_ + level]++ + 1;
  for (const auto& [position, value] : instance.numbers) {
    set_normal(id, position, normal(id, position) + value);
  }
}

void ConceptTree::add(Id id, Id other) {
  sizes_[id] += sizes_[other];
  std::ranges::transform(counts_of(id), counts_of(other), counts_.data() + id * levels_,
                         std::plus());
  squares_[id] = dot(counts_of(id), counts_of(id));
  for (Index position = 0; position < numeric_; ++position) {
    set_normal(id, position, normal(id, position) + normal(other, position));
  }
}

Counts ConceptTree::counts_of(Id id) const {
  return {counts_.data() + id * levels_, static_cast<std::size_t>(levels_)};
}

ConceptTree::Normal ConceptTree::normal(Id id, Index position) const {
  const double* fields = &moments_[3 * (id * numeric_ + position)];
  return {fields[0], fields[1], fields[2]};
}

void ConceptTree::set_normal(Id id, Index position, const Normal& value) {
  double* fields = &moments_[3 * (id * numeric_ + position)];
  fields[0] = value.count, fields[1] = value.mean, fields[2] = value.squares;
}

FlatConcepts ConceptTree::flatten() const {
  const Index count = std::ssize(sizes_) - std::ssize(unused_), fields = 3 * numeric_;
  FlatConcepts flat{Buffer<std::int32_t>(count), Buffer<std::int32_t>(count),
                    Buffer<std::int32_t>(count * levels_), Buffer<double>(count * fields)};
  std::vector<Id> order = {0};
  serial_each(count, [&](Index at) {
    const Id id = order[at];
    order.insert(order.end(), children_[id].begin(), children_[id].end());
    flat.children[at] = std::ssize(children_[id]);
    flat.sizes[at] = sizes_[id];
    std::ranges::copy(counts_of(id), flat.counts.data() + at * levels_);
    std::copy_n(moments_.data() + id * fields, fields, flat.moments.data() + at * fields);
  });
  return flat;
}

}  // namespace bosket
