# Binding of csrc/text, included by _core.pyx.

from libcpp.string cimport string


cdef extern from "text/libsvm_text.hpp" namespace "pu_svm" nogil:
    cdef cppclass TextRows:
        vector[double] labels, values
        vector[int64_t] query_ids, lines, comments, row_starts
        vector[int32_t] indices
        int64_t n_lines
        string error, error_token

    TextRows parse_text "pu_svm::parse_libsvm_text"(const char*, size_t, int32_t) except +


def parse_libsvm_text(bytes text not None, int32_t max_index):
    """The fields of TextRows, by name."""
    cdef const char* begin = text
    cdef size_t size = len(text)
    cdef TextRows rows
    with nogil:
        rows = parse_text(begin, size, max_index)
    return {
        "labels": copy_to_array(rows.labels.data(), rows.labels.size(), np.float64),
        "query_ids": copy_to_array(rows.query_ids.data(), rows.query_ids.size(), np.int64),
        "lines": copy_to_array(rows.lines.data(), rows.lines.size(), np.int64),
        "comments": copy_to_array(rows.comments.data(), rows.comments.size(), np.int64),
        "row_starts": copy_to_array(rows.row_starts.data(), rows.row_starts.size(), np.int64),
        "indices": copy_to_array(rows.indices.data(), rows.indices.size(), np.int32),
        "values": copy_to_array(rows.values.data(), rows.values.size(), np.float64),
        "n_lines": rows.n_lines,
        "error": (<bytes>rows.error).decode(),
        "error_token": (<bytes>rows.error_token).decode("utf-8", "replace"),
    }
