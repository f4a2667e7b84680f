// Parser for libSVM's text format: `label [qid:N] index:value ... [# comment]`, one row a line.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace pu_svm {

// Rows in compressed sparse form. Indices are as written, and rise within each row.
struct TextRows {
  std::vector<double> labels;           // NaN where the label is absent or "?"
  std::vector<std::int64_t> query_ids;  // -1 where absent
  std::vector<std::int64_t> lines;      // from 0, within the text
  std::vector<std::int64_t> comments;   // begin and end offsets, two a row
  std::vector<std::int64_t> row_starts{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  std::int64_t n_lines = 0;  // lines read; after an error, those before the faulty one

  // Empty unless a line was refused; `error_token` is then the start of the text at fault.
  std::string error;
  std::string error_token;
};

// Reads whole lines, ended by LF, CRLF or CR, and stops at the first malformed one.
// Lines that are blank or only a comment give no row. The result is the same in every locale.
TextRows parse_libsvm_text(const char* text, std::size_t size, std::int32_t max_index);

}  // namespace pu_svm
