// A libFuzzer target for the parser of libSVM text. scripts/fuzz builds and runs it.
#include "text/libsvm_text.hpp"

#include <cmath>
#include <cstdlib>

static void require(bool condition) {
  if (!condition) std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto rows =
      pu_svm::parse_libsvm_text(reinterpret_cast<const char*>(data), size, 2147483646);
  if (!rows.error.empty()) return 0;
  const std::size_t n_rows = rows.labels.size();
  require(rows.row_starts.size() == n_rows + 1 && rows.comments.size() == 2 * n_rows);
  require(rows.lines.size() == n_rows && rows.query_ids.size() == n_rows);
  require(rows.row_starts.back() == static_cast<std::int64_t>(rows.values.size()));
  for (std::size_t row = 0; row < n_rows; ++row) {
    std::int32_t previous = -1;
    for (auto k = rows.row_starts[row]; k < rows.row_starts[row + 1]; ++k) {
      require(rows.indices[k] > previous && std::isfinite(rows.values[k]));
      previous = rows.indices[k];
    }
    require(rows.comments[2 * row + 1] <= static_cast<std::int64_t>(size));
  }
  return 0;
}
