#include "kernels/table.hpp"

extern "C" [[gnu::visibility("default")]] const bosket::Kernels* bosket_kernels() {
  static constexpr bosket::Kernels table;
  return &table;
}
