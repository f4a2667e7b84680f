#include <algorithm>
#include <limits>
#include <stdexcept>

#include "base/dual.hpp"
#include "kernel/evaluator.hpp"
#include "pu_svm.hpp"

namespace pu_svm {
namespace {

// Values are compared as floats, so that those which differ only by rounding tie.
void keep_greatest(const double* values, std::size_t size, std::size_t skipped, std::size_t count,
                   Index* best) {
  std::vector<float> kept(count, -std::numeric_limits<float>::infinity());
  double least = kept.back();
  for (std::size_t column = 0; column < size; ++column) {
    if (!(values[column] > least) || column == skipped) continue;
    const float value = float(values[column]);
    if (value == kept.back()) continue;
    std::size_t place = count - 1;
    for (; place > 0 && kept[place - 1] < value; --place) {
      kept[place] = kept[place - 1];
      best[place] = best[place - 1];
    }
    kept[place] = value;
    best[place] = Index(column);
    least = kept.back();
  }
}

}  // namespace

void nearest_rows(const Matrix& rows, const Kernel& kernel, std::size_t count, SimdLevel level,
                  const Settings& settings, Index* out) {
  validate(rows);
  if (count == 0 || count >= rows.rows || kernel.type == KernelType::precomputed) {
    throw std::invalid_argument("Neighbours need a computed kernel, and more rows than neighbours");
  }
  ThreadPool pool(settings.threads, settings.stop);
  const Layout layout(rows, kernel, pool);
  const Evaluator<double> evaluator(layout, rows, routines_for(level), pool);
  const Indices all = first_indices(rows.rows);
  ColumnFeatures<double> columns;
  evaluator.pack(all, columns, pool);

  constexpr std::size_t batch = 96;
  const Buffer<double> storage(batch * columns.offsets.size());
  std::vector<double*> values;
  for (std::size_t r = 0; r < batch; ++r) values.push_back(&storage[r * columns.offsets.size()]);
  for (std::size_t first = 0; first < rows.rows; first += batch) {
    const std::size_t size = std::min(batch, rows.rows - first);
    evaluator.fill(all.data() + first, size, columns, values.data(), pool);
    pool.run(size, [&](std::size_t r) {
      keep_greatest(values[r], rows.rows, first + r, count, out + (first + r) * count);
    });
  }
}

}  // namespace pu_svm
