// The incremental concept tree of COBWEB (Fisher 1987) and CLASSIT (Gennari and others 1989).
#pragma once

#include "runtime/buffer.hpp"

namespace bosket {

// How a column is read. NaN is missing, and so is a number that is no level.
struct Attribute {
  static constexpr Index numeric = -1;

  Index levels = numeric;
  double center = 0;  // a number is measured from here,
  double acuity = 0;  // in this unit; with none, every number counts as the centre
};

// The concepts breadth first, so that each has the next `children` unclaimed ones below it.
struct FlatConcepts {
  Buffer<std::int32_t> children;
  Buffer<std::int32_t> sizes;
  Buffer<std::int32_t> counts;  // for each concept, of each level of each nominal column
  Buffer<double> moments;       // for each concept and numeric column, a Normal's three fields
};

class ConceptTree {
 public:
  // `flat` must be a tree whose arrays suit the attributes. An empty tree is a root of size 0.
  ConceptTree(std::vector<Attribute> attributes, FlatConcepts flat);

  Index columns() const { return std::ssize(attributes_); }

  // A leaf takes a row in if that loses at most `cutoff` correct guesses.
  void insert(DenseRows rows, RowIds order, double cutoff);

  // The leaf that each row reaches by way of the best hosts. Until rows are inserted, concepts keep
  // the numbers that they came with.
  Buffer<std::int32_t> classify(DenseRows rows) const;

  FlatConcepts flatten() const;

 private:
  using Id = std::int32_t;
  struct Normal;
  struct Instance;
  struct Guesses;
  struct Hosts;
  enum class Move { position, create, merge, split };

  void read(DenseRows rows, Index row, Instance& instance) const;
  void insert(const Instance& instance, double cutoff);
  Move best_move(Id parent, const Instance& instance, const Hosts& hosts) const;
  Hosts rank(std::span<const Id> concepts, const Instance& instance) const;
  Guesses guesses(Id id, const Instance& instance) const;
  double merged_guesses(Id a, Id b, const Instance& instance) const;

  Id create();
  void count(Id id, const Instance& instance);
  void add(Id id, Id other);
  Id merge(Id parent, Id a, Id b);
  void split(Id parent, Id child);

  std::span<const std::int32_t> counts_of(Id id) const;
  Normal normal(Id id, Index position) const;
  void set_normal(Id id, Index position, const Normal& value);

  std::vector<Attribute> attributes_;
  Index levels_ = 0;   // of all nominal columns
  Index numeric_ = 0;  // columns

  std::vector<std::vector<Id>> children_;
  Buffer<std::int32_t> sizes_;
  Buffer<std::int32_t> counts_;
  std::vector<double> squares_;  // the sum of a concept's squared counts
  Buffer<double> moments_;
  std::vector<Id> unused_;  // left by splits
};

}  // namespace bosket
