// Each row's nearest neighbours, by comparing every pair of rows once.
//
// The kernel rises with the argument of its transform, so the arguments are compared, and no
// exponential is taken. A vector loop passes over the pairs that beat the worst neighbour of
// neither row, which soon is nearly all of them.
#include <algorithm>
#include <limits>
#include <stdexcept>

#include "kernel/precision.hpp"
#include "kernel/triangle.hpp"
#include "pu_svm.hpp"

namespace pu_svm {
namespace {

// A kernel value may err by this much.
constexpr double tolerance = 1e-4;

// For each row, the best of the others that it has been offered, best first.
template <class Real>
class Shortlists {
 public:
  Shortlists(std::size_t rows, std::size_t count, Index* others)
      : count_(count), others_(others), values_(rows * count, unmet), worst_(rows, unmet) {}

  const Real* worst() const { return worst_.data(); }

  void offer(std::size_t row, std::size_t other, Real value) {
    if (!(value > worst_[row])) return;
    Real* values = &values_[row * count_];
    Index* others = others_ + row * count_;
    std::size_t place = count_ - 1;
    for (; place > 0 && values[place - 1] < value; --place) {
      values[place] = values[place - 1];
      others[place] = others[place - 1];
    }
    values[place] = value;
    others[place] = Index(other);
    worst_[row] = values[count_ - 1];
  }

 private:
  static constexpr Real unmet = -std::numeric_limits<Real>::infinity();
  std::size_t count_;
  Index* others_;
  std::vector<Real> values_, worst_;
};

template <class Real>
void search(const Layout& layout, const Matrix& rows, std::size_t count, const Routines& routines,
            ThreadPool& pool, Index* out) {
  const Evaluator<Real> evaluator(layout, rows, routines, pool);
  Shortlists<Real> lists(rows.rows, count, out);
  const auto offer_strip = [&](const Strip<Real>& strip) {
    const Real* limits = lists.worst() + strip.first_column;
    for (std::size_t r = 0; r < strip.rows; ++r) {
      const std::size_t row = strip.first_row + r;
      const std::size_t end = strip.is_mirrored ? strip.columns : row - strip.first_column;
      const Real* values = strip.values[r];
      const auto next = [&](std::size_t begin) {
        return routines.of<Real>().first_above(values, lists.worst()[row], limits, begin, end);
      };
      for (std::size_t c = next(0); c < end; c = next(c + 1)) {
        lists.offer(row, strip.first_column + c, values[c]);
        lists.offer(strip.first_column + c, row, values[c]);
      }
    }
  };
  walk_triangle(evaluator, first_indices(rows.rows), rows.rows, pool, offer_strip);
}

}  // namespace

void nearest_rows(const Matrix& rows, const Kernel& kernel, std::size_t count, SimdLevel level,
                  const Settings& settings, Index* out) {
  validate(rows);
  const bool rises = kernel.type == KernelType::linear || kernel.type == KernelType::rbf;
  if (count == 0 || count >= rows.rows || !rises) {
    throw std::invalid_argument(
        "Neighbours need the linear or the RBF kernel, and more rows than neighbours");
  }
  ThreadPool pool(settings.threads, settings.stop);
  Layout layout(rows, kernel, pool);
  const Routines& routines = routines_for(level);
  const bool needs_double = layout.float_error(1, 1) > tolerance;
  layout.transform = Transform::identity;
  if (needs_double) return search<double>(layout, rows, count, routines, pool, out);
  if (integers_will_do(layout, 1, tolerance, routines)) layout = layout.in_integers();
  search<float>(layout, rows, count, routines, pool, out);
}

}  // namespace pu_svm
