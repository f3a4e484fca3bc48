#include "spectral/block.hpp"

#include "kernels/table.hpp"

namespace bosket {
namespace {

// Rows that stay in the first-level cache from one product to the next.
constexpr Index strip = 64;

Index task_size(const Block& block) {
  return round_up(
      std::max<Index>(divide_up(block.rows(), 256), std::max<Index>(8 * block.width(), 512)),
      strip);
}

}  // namespace

Block::Block(Index rows, Index width) : rows_(rows), width_(width), values_(rows * width) {
  for_each_row([&](Index row) { (*this)[row] = 0; });
}

Matrix inner_products(Blocks left, const Block& right, const double* masses) {
  const Index width = right.width();

  const auto part = [&](Index begin, Index end) {
    Matrix products = Matrix::Zero(std::ssize(left) * width, width);
    Buffer<double> weighted(strip * width);
    for (Index top = begin; top < end; top += strip) {
      if (top % (16 * strip) == 0 || width > strip) checkpoint();
      const Index count = std::min(strip, end - top);
      for (Index at = 0; masses && at < count; ++at) {
        Block::Row::MapAligned(&weighted[at * width], width) = masses[top + at] * right[top + at];
      }
      for (double* out = products.data(); const Block* block : left) {
        kernels().add_product({.rows = width,
                               .depth = count,
                               .columns = width,
                               .left = block->data(top),
                               .row_step = 1,
                               .depth_step = width,
                               .right = masses ? weighted.data() : right.data(top),
                               .right_stride = width,
                               .out = std::exchange(out, out + width * width),
                               .out_stride = width});
      }
    }
    return products;
  };
  return parallel_reduce(right.rows(), task_size(right), part, add_up);
}

void combine(Blocks targets, Blocks sources, const Matrix& coefficients) {
  const Block& shape = **sources.begin();
  const Index width = shape.width(), columns = coefficients.cols();
  const Buffer<double> aligned(coefficients.data(), coefficients.data() + coefficients.size());
  parallel_blocks(shape.rows(), task_size(shape), [&](Index begin, Index end) {
    Buffer<double> sums(strip * columns);
    for (Index top = begin; top < end; top += strip) {
      if (top % (16 * strip) == 0 || width > strip) checkpoint();
      const Index count = std::min(strip, end - top);
      std::ranges::fill(sums, 0.0);
      for (const double* own = aligned.data(); const Block* source : sources) {
        kernels().add_product({.rows = count,
                               .depth = width,
                               .columns = columns,
                               .left = source->data(top),
                               .row_step = width,
                               .depth_step = 1,
                               .right = std::exchange(own, own + width * columns),
                               .right_stride = columns,
                               .out = sums.data(),
                               .out_stride = columns});
      }
      for (Index left = 0; Block* target : targets) {
        for (Index at = 0; at < count; ++at) {
          (*target)[top + at] = Block::Row::MapAligned(&sums[at * columns + left], width);
        }
        left += width;
      }
    }
  });
}

}  // namespace bosket
