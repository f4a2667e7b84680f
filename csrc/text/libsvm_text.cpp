#include "text/libsvm_text.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "text/decimal.hpp"

namespace pu_svm {
namespace {

constexpr std::ptrdiff_t kLongestQuote = 40;
constexpr std::int64_t kLargestQueryId = 99999999999999999;

// The first comparison settles it for a digit.
bool is_blank(char c) { return c <= ' ' && (c == ' ' || c == '\t' || c == '\f' || c == '\v'); }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }

class Parser {
 public:
  Parser(const char* text, std::size_t size, std::int32_t max_index)
      : begin_(text), at_(text), end_(text + size), max_index_(max_index) {}

  TextRows run() {
    const auto n_pairs = static_cast<std::size_t>(std::count(begin_, end_, ':'));
    rows_.indices.reserve(n_pairs);
    rows_.values.reserve(n_pairs);
    while (at_ != end_ && read_line()) ++rows_.n_lines;
    return std::move(rows_);
  }

 private:
  bool ends_row(const char* at) const { return at == end_ || is_line_end(*at) || *at == '#'; }
  bool ends_token(const char* at) const { return at == end_ || is_blank(*at) || ends_row(at); }

  const char* after_blanks(const char* at) const {
    while (at != end_ && is_blank(*at)) ++at;
    return at;
  }

  void skip_blanks() { at_ = after_blanks(at_); }

  const char* token_end() const {
    const char* at = at_;
    while (!ends_token(at)) ++at;
    return at;
  }

  bool refuse(std::string cause) {
    rows_.error = std::move(cause);
    rows_.error_token.assign(at_, at_ + std::min(token_end() - at_, kLongestQuote));
    return false;
  }

  // Reads digits, perhaps after a plus, and returns their end, or nullptr if there are none.
  // A number above `limit` comes back as some number above it.
  const char* read_integer(const char* at, std::int64_t limit, std::int64_t& value) const {
    if (at != end_ && *at == '+') ++at;
    if (at == end_ || !is_digit(*at)) return nullptr;
    for (value = 0; at != end_ && is_digit(*at); ++at) {
      if (value <= limit) value = value * 10 + (*at - '0');
    }
    return at;
  }

  bool read_line() {
    skip_blanks();
    const bool has_row = !ends_row(at_);
    if (has_row && !(read_label() && read_query_id() && read_features())) return false;

    if (at_ != end_ && *at_ == '#') ++at_;
    const char* const comment = at_;
    while (at_ != end_ && !is_line_end(*at_)) ++at_;
    if (has_row) {
      rows_.lines.push_back(rows_.n_lines);
      rows_.comments.push_back(comment - begin_);
      rows_.comments.push_back(at_ - begin_);
    }
    if (at_ != end_ && *at_ == '\r') ++at_;
    if (at_ != end_ && *at_ == '\n') ++at_;
    return true;
  }

  bool read_label() {
    const char* const last = token_end();
    double label = std::numeric_limits<double>::quiet_NaN();
    if (std::find(at_, last, ':') == last) {
      const bool unknown = last - at_ == 1 && *at_ == '?';
      if (!unknown && (read_decimal(at_, last, label) != last || !std::isfinite(label))) {
        return refuse("the label is not a finite number");
      }
      at_ = last;
      skip_blanks();
    }
    rows_.labels.push_back(label);
    return true;
  }

  bool read_query_id() {
    std::int64_t query_id = -1;
    if (end_ - at_ >= 4 && std::memcmp(at_, "qid:", 4) == 0) {
      const char* const last = read_integer(after_blanks(at_ + 4), kLargestQueryId, query_id);
      if (last == nullptr || !ends_token(last) || query_id > kLargestQueryId) {
        return refuse("qid is not a whole number of at most 17 digits");
      }
      at_ = last;
      skip_blanks();
    }
    rows_.query_ids.push_back(query_id);
    return true;
  }

  bool read_features() {
    const std::size_t first = rows_.indices.size();
    std::int64_t previous = -1;
    bool rising = true;
    for (; !ends_row(at_); skip_blanks()) {
      std::int64_t index = 0;
      const char* const colon = read_integer(at_, max_index_, index);
      if (colon == nullptr || colon == end_ || *colon != ':') {
        return refuse("expected index:value, where the index is a whole number from 0 up");
      }
      if (index > max_index_) {
        return refuse("the feature index is above the limit of " + std::to_string(max_index_));
      }
      double value = 0;
      const char* const last = read_decimal(after_blanks(colon + 1), end_, value);
      if (last == nullptr || !ends_token(last) || !std::isfinite(value)) {
        return refuse("the value is not a finite number");
      }
      rising = rising && index > previous;
      previous = index;
      rows_.indices.push_back(static_cast<std::int32_t>(index));
      rows_.values.push_back(value);
      at_ = last;
    }
    if (!rising && !sort_features(first)) return false;
    rows_.row_starts.push_back(static_cast<std::int64_t>(rows_.indices.size()));
    return true;
  }

  bool sort_features(std::size_t first) {
    std::vector<std::pair<std::int32_t, double>> pairs;
    for (std::size_t k = first; k < rows_.indices.size(); ++k) {
      pairs.emplace_back(rows_.indices[k], rows_.values[k]);
    }
    std::sort(pairs.begin(), pairs.end());
    for (std::size_t k = 0; k < pairs.size(); ++k) {
      if (k > 0 && pairs[k].first == pairs[k - 1].first) {
        return refuse("feature index " + std::to_string(pairs[k].first) + " is given twice");
      }
      rows_.indices[first + k] = pairs[k].first;
      rows_.values[first + k] = pairs[k].second;
    }
    return true;
  }

  const char* const begin_;
  const char* at_;
  const char* const end_;
  const std::int32_t max_index_;
  TextRows rows_;
};

}  // namespace

TextRows parse_libsvm_text(const char* text, std::size_t size, std::int32_t max_index) {
  return Parser(text, size, max_index).run();
}

}  // namespace pu_svm
