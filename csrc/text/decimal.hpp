// Correctly rounded reading of decimal numbers, whatever the locale.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace pu_svm {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The digits in [begin, end), less any point, times 10^exponent. Without a point the locale cannot
// affect strtod; from_chars would do, but Apple's library lacks it for doubles.
inline double scale_digits(const char* begin, const char* end, std::int64_t exponent) {
  std::string digits;
  digits.reserve(static_cast<std::size_t>(end - begin) + 16);
  for (; begin != end; ++begin) {
    if (*begin != '.') digits.push_back(*begin);
  }
  digits.push_back('e');
  digits += std::to_string(exponent);
  return std::strtod(digits.c_str(), nullptr);
}

// Reads the number at `at` and returns its end, or nullptr if there is none. It may be infinite.
inline const char* read_decimal(const char* at, const char* end, double& value) {
  static constexpr double kPowers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  constexpr std::int64_t kExponentCap = 1000000000;

  const bool negative = at != end && *at == '-';
  if (at != end && (*at == '-' || *at == '+')) ++at;

  const char* const digits_begin = at;
  std::uint64_t mantissa = 0;  // wraps past 19 digits, where it is not used
  for (; at != end && is_digit(*at); ++at) mantissa = mantissa * 10 + (*at - '0');
  std::int64_t n_digits = at - digits_begin;
  std::int64_t exponent = 0;
  if (at != end && *at == '.') {
    for (++at; at != end && is_digit(*at); ++at, --exponent) mantissa = mantissa * 10 + (*at - '0');
    n_digits -= exponent;
  }
  if (n_digits == 0) return nullptr;
  const char* const digits_end = at;

  if (at != end && (*at == 'e' || *at == 'E')) {
    ++at;
    const bool downward = at != end && *at == '-';
    if (at != end && (*at == '-' || *at == '+')) ++at;
    if (at == end || !is_digit(*at)) return nullptr;
    std::int64_t written = 0;
    for (; at != end && is_digit(*at); ++at) {
      if (written < kExponentCap) written = written * 10 + (*at - '0');
    }
    exponent += downward ? -written : written;
  }

  // Clinger (1990): with both factors exact, one operation rounds correctly.
  if (n_digits <= 19 && mantissa <= (std::uint64_t{1} << 53) && exponent >= -22 && exponent <= 22) {
    value = static_cast<double>(static_cast<std::int64_t>(mantissa));
    if (exponent < 0) value /= kPowers[-exponent];
    if (exponent > 0) value *= kPowers[exponent];
  } else {
    value = scale_digits(digits_begin, digits_end, exponent);
  }
  if (negative) value = -value;
  return at;
}

}  // namespace pu_svm
