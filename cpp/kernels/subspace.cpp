#include "kernels/subspace.hpp"

#include <algorithm>

#include "kernels/simd.hpp"

namespace bosket::kernel {
namespace {

using Doubles = Vec<double>;
using Words = Vec<std::int64_t>;
constexpr int width = lanes<double>;

}  // namespace

void sum_gaps(const ColumnBlock& block, Dims dims, const double* point, bool squared, double* out) {
  std::fill_n(out, round_up(block.count, width), 0.0);
  block.values.visit([&, count = block.count](const auto* values) {
    for (const Index dim : dims) {
      const auto* column = values + dim * block.stride + block.begin;
      const Doubles center = splat(point[dim]);
      for (Index at = 0; at < count; at += width) {
        const Doubles gap = load_doubles(column + at) - center;
        store(out + at, load(out + at) + (squared ? gap * gap : abs(gap)));
      }
    }
  });
}

void keep_nearer(const double* sums, double count, double label, Index rows, double* least,
                 double* nearest) {
  for (Index at = 0; at < rows; at += width) {
    const Doubles distance = load(sums + at) / count, before = load(least + at);
    store(nearest + at, distance < before ? splat(label) : load(nearest + at));
    store(least + at, min(distance, before));
  }
}

Index sum_chosen(const ColumnBlock& block, Dims dims, const double* point, bool absolute,
                 const Choice& choice, CompensatedSum* sums) {
  const auto chosen = [choice](Index at) {
    const Doubles keys = load(choice.keys + at);
    return (keys >= choice.low) & (keys <= choice.high);
  };
  const std::int64_t kept_bits = absolute ? INT64_MAX : -1;
  block.values.visit([&](const auto* values) {
    for (const Index dim : dims) {
      const auto* column = values + dim * block.stride + block.begin;
      Doubles high{}, low{};
      for (Index at = 0; at < block.count; at += width) {
        const auto term =
            Doubles(Words(load_doubles(column + at) - point[dim]) & chosen(at) & kept_bits);
        CompensatedSum::add(high, low, term);
      }
      for (int lane = 0; lane < width; ++lane) sums[dim] += CompensatedSum{high[lane], low[lane]};
    }
  });
  Words counts{};
  for (Index at = 0; at < block.count; at += width) counts -= chosen(at);
  Index count = 0;
  for (int lane = 0; lane < width; ++lane) count += counts[lane];
  return count;
}

SubspaceDistance update_subspace_distances(const ColumnBlock& block, const SubspaceUpdate& offer) {
  const Index columns = std::ssize(offer.point), end = block.begin + block.count;
  Doubles least_dimension = splat(infinity), least_square = splat(infinity);
  const auto lower = [](Doubles& dimension, Doubles& square, Doubles other, Doubles other_square) {
    square = other < dimension ? other_square : square;
    square = other == dimension ? min(square, other_square) : square;
    dimension = min(dimension, other);
  };

  block.values.visit([&](const auto* values) {
    for (Index at = block.begin; at < end; at += width) {
      // Squared distances in the columns that the point prefers, that the row prefers, and that
      // not both prefer.
      Doubles own{}, theirs{}, within{}, dimension = splat(static_cast<double>(columns));
      for (Index first = 0; first < columns; first += mask_width) {
        const Mask point_prefers = offer.point_preferences[first / mask_width];
        const Vec<Mask> words = load(offer.preferences + first / mask_width * block.stride + at);
        for (Index dim = first; dim < std::min(columns, first + mask_width); ++dim) {
          const Doubles gap = load_doubles(values + dim * block.stride + at) - offer.point[dim];
          const Doubles square = gap * gap;
          const auto prefers = (words & bit(dim - first)) != 0;
          theirs = prefers ? theirs + square : theirs;
          if (point_prefers & bit(dim - first)) {
            own += square;
            within = prefers ? within : within + square;
            dimension = prefers ? dimension - 1 : dimension;
          } else {
            within += square;
          }
        }
      }
      dimension = sqrt(max(own, theirs)) > offer.max_gap ? dimension + 1 : dimension;

      Doubles best = load(offer.dimensions + at), best_square = load(offer.squares + at);
      lower(best, best_square, dimension, within);
      store(offer.dimensions + at, best);
      store(offer.squares + at, best_square);
      best = lane_numbers<double>() < static_cast<double>(end - at) ? best : splat(infinity);
      lower(least_dimension, least_square, best, best_square);
    }
  });
  SubspaceDistance least{infinity, infinity};
  for (int lane = 0; lane < width; ++lane) {
    least = std::min(least, SubspaceDistance{least_dimension[lane], least_square[lane]});
  }
  return least;
}

Index count_common(const Mask* a, const Mask* b, Index words) {
  Index count = 0;
  for (Index at = 0; at < words; ++at) count += count_members(a[at] & b[at]);
  return count;
}

}  // namespace bosket::kernel
