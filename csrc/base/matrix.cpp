#include "base/matrix.hpp"

#include <limits>
#include <stdexcept>
#include <string>

namespace pu_svm {
namespace {

[[noreturn]] void malformed(std::size_t row, const char* cause) {
  throw std::invalid_argument("Malformed sparse matrix: row " + std::to_string(row) + " " + cause);
}

}  // namespace

void validate(const Matrix& matrix) {
  constexpr std::size_t limit = std::numeric_limits<Index>::max();
  if (matrix.rows > limit || matrix.columns > limit) {
    throw std::invalid_argument("A matrix may have at most 2,147,483,647 rows and columns");
  }
  if (!matrix.sparse()) {
    if (matrix.stored == matrix.rows * matrix.columns) return;
    throw std::invalid_argument("The matrix's shape disagrees with its number of values");
  }
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    const std::int64_t begin = matrix.row_starts[row], end = matrix.row_starts[row + 1];
    if (begin < 0 || end < begin || std::size_t(end) > matrix.stored) {
      malformed(row, "starts or ends outside the stored values");
    }
    if (begin == end) continue;
    int disorder = 0;
    for (std::int64_t k = begin + 1; k < end; ++k) {
      disorder |= matrix.indices[k] <= matrix.indices[k - 1];
    }
    if (disorder) malformed(row, "has repeated or unsorted column indices");
    if (matrix.indices[begin] < 0 || std::size_t(matrix.indices[end - 1]) >= matrix.columns) {
      malformed(row, "has a column index outside the matrix");
    }
  }
}

}  // namespace pu_svm
