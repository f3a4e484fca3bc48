#include "bindings/runtime.hpp"
#include "model/concepts/concept_tree.hpp"

namespace bosket {
namespace {

using Integers = Array<std::int32_t>;

// The fields of Attribute, and of FlatConcepts.
using Attributes = std::vector<std::tuple<std::int32_t, double, double>>;
using Stored = std::tuple<Integers, Integers, Integers, Array<double>>;

template <class T>
Buffer<T> copy_of(const Array<T>& values) {
  return {values.data(), values.data() + values.size()};
}

ConceptTree restore(const Attributes& fields, const Stored& stored) {
  std::vector<Attribute> attributes;
  Index all_levels = 0, numeric = 0;
  for (const auto& [levels, center, acuity] : fields) {
    require(levels >= Attribute::numeric, "Expected a number of levels.");
    levels == Attribute::numeric ? ++numeric : all_levels += levels;
    attributes.push_back({levels, center, acuity});
  }
  const auto& [children, sizes, counts, moments] = stored;
  const Index count = children.size();
  require(count > 0 && sizes.size() == count && counts.size() == count * all_levels &&
              moments.size() == count * numeric * 3,
          "Expected statistics for each concept.");
  Index claimed = 1;
  for (Index id = 0; id < count; ++id) {
    const Index width = children.data()[id];
    require(id < claimed && (width == 0 || width >= 2), "Expected concepts that form a tree.");
    require(claimed + width <= count, "Expected concepts that form a tree.");
    const Index size = sizes.data()[id];
    const auto below = span_of(sizes).subspan(claimed, width);
    const auto within = [=](Index part) { return 0 <= part && part <= size; };
    require(size >= 0 && std::accumulate(below.begin(), below.end(), Index()) <= size &&
                std::ranges::all_of(span_of(counts).subspan(id * all_levels, all_levels), within),
            "Expected counts that fit in their concept.");
    claimed += width;
  }
  require(claimed == count, "Expected concepts that form a tree.");
  FlatConcepts flat{copy_of(children), copy_of(sizes), copy_of(counts), copy_of(moments)};
  return compute([&] { return ConceptTree(std::move(attributes), std::move(flat)); });
}

auto grow(const Attributes& attributes, const Stored& stored, DenseRows rows,
          const Array<RowId>& order, double cutoff) {
  ConceptTree tree = restore(attributes, stored);
  require(rows.columns == tree.columns(), "Expected the columns of the tree.");
  require(all_below(order, rows.rows), "Expected rows of the table.");
  require(std::get<1>(stored).at(0) + order.size() <= INT32_MAX,
          "A concept tree holds at most 2,147,483,647 rows.");
  Computing running;
  tree.insert(rows, span_of(order), cutoff);
  FlatConcepts flat = tree.flatten();
  return fields(flat.children, flat.sizes, flat.counts, flat.moments);
}

auto classify(const ConceptTree& tree, DenseRows rows) {
  require(rows.columns == tree.columns(), "Expected the columns of the tree.");
  return tree.classify(rows);
}

}  // namespace

void bind_concepts(py::module_& module) {
  module.def("grow_concepts", grow, "attributes"_a, "tree"_a, "rows"_a, "order"_a, "cutoff"_a);
  py::class_<ConceptTree>(module, "ConceptTree")
      .def(py::init(&restore), "attributes"_a, "tree"_a)
      .def("classify", classify, "rows"_a, computes);
}

}  // namespace bosket
