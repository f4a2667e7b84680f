"""The binding of csrc/pu_svm.hpp. It converts arguments and releases the GIL, and no more."""

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy
from libcpp cimport bool as boolean
from libcpp.memory cimport unique_ptr
from libcpp.utility cimport move
from libcpp.vector cimport vector

import numpy as np


cdef extern from "pu_svm.hpp" namespace "pu_svm" nogil:
    cdef enum class SimdLevel:
        pass
    cdef enum class KernelType:
        pass
    cdef enum class Method:
        pass
    cdef enum class Status:
        pass
    cdef enum class Precision:
        pass

    cdef cppclass CMatrix "pu_svm::Matrix":
        size_t rows, columns, stored
        const void* values
        boolean single_precision
        const int64_t* row_starts
        const int32_t* indices

    cdef cppclass CKernel "pu_svm::Kernel":
        KernelType type
        double gamma, coef0
        int degree

    cdef cppclass Bounds:
        const double* positive
        const double* negative
        size_t size

    cdef cppclass StopCheck:
        boolean (*requested)(void*) noexcept nogil
        void* context

    cdef cppclass Settings:
        double tolerance
        int64_t max_iterations
        int threads
        uint64_t seed
        StopCheck stop

    cdef cppclass CSolution "pu_svm::Solution":
        vector[double] coef, margins, weights
        double bias, violation
        int64_t iterations
        Status status
        Method method
        Precision precision

    cdef cppclass WarmStart:
        const CSolution* solution
        double scale

    cdef cppclass CTrainer "pu_svm::Trainer":
        CSolution solve(const Bounds&, const WarmStart&, const Settings&) except +
        vector[CSolution] find_starts(const vector[Bounds]&, const Settings&) except +

    SimdLevel best_simd_level()
    unique_ptr[CTrainer] make_kernel_trainer(const CMatrix&, const CKernel&, size_t, SimdLevel) except +
    unique_ptr[CTrainer] make_linear_trainer(const CMatrix&, Method, SimdLevel) except +
    void c_kernel_product "pu_svm::kernel_product"(
        const CMatrix&, const double*, const CKernel&, const CMatrix&, SimdLevel, const Settings&,
        double*) except +
    void c_nearest_rows "pu_svm::nearest_rows"(
        const CMatrix&, const CKernel&, size_t, SimdLevel, const Settings&, int32_t*) except +
    void c_linear_product "pu_svm::linear_product"(
        const double*, const CMatrix&, SimdLevel, const Settings&, double*) except +


# In the order of the C++ enums.
SIMD_LEVELS = ("portable", "avx2", "avx512")
KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
METHODS = ("auto", "smo", "cd", "newton")
STATUSES = ("converged", "iteration_limit", "stalled")
PRECISIONS = ("int16", "float32", "float64")


def available_simd_levels():
    return SIMD_LEVELS[: <int>best_simd_level() + 1]


cdef SimdLevel to_level(name) except *:
    return <SimdLevel><int>SIMD_LEVELS.index(name)


cdef CKernel to_kernel(kernel) except *:
    cdef CKernel converted
    converted.type = <KernelType><int>KERNELS.index(kernel.name)
    converted.gamma = kernel.gamma
    converted.coef0 = kernel.coef0
    converted.degree = kernel.degree
    return converted


cdef Bounds to_bounds(const double[::1] positive, const double[::1] negative) except *:
    """The caller keeps the arrays alive."""
    if positive is None or negative is None or positive.shape[0] != negative.shape[0]:
        raise ValueError("The two arrays of bounds differ in length")
    cdef Bounds bounds
    bounds.positive, bounds.negative = &positive[0], &negative[0]
    bounds.size = positive.shape[0]
    return bounds


cdef const void* address(array) except? NULL:
    """Where the array's items start. The caller keeps the array alive."""
    flags = array.flags
    if not flags.c_contiguous or not flags.aligned:
        raise ValueError("The core needs contiguous, aligned arrays")
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_SIMPLE)
    cdef const void* start = buffer.buf
    PyBuffer_Release(&buffer)
    return start


cdef object copy_to_array(const void* items, size_t size, dtype):
    array = np.empty(size, dtype)
    if size:
        memcpy(<void*>address(array), items, array.nbytes)
    return array


cdef class Matrix:
    """Keeps alive the arrays of a row-major or CSR matrix while the core borrows them."""

    cdef CMatrix view
    cdef object values, row_starts, indices

    def __cinit__(self, X):
        self.view.rows, self.view.columns = X.shape
        if isinstance(X, np.ndarray):
            self.values = X
        else:
            self.values = X.data
            self.row_starts = np.ascontiguousarray(X.indptr, dtype=np.int64)
            self.indices = np.ascontiguousarray(X.indices, dtype=np.int32)
            if self.row_starts.size != X.shape[0] + 1 or self.indices.size != X.data.size:
                raise ValueError("Malformed sparse matrix: the lengths of its arrays disagree")
            self.view.row_starts = <const int64_t*>address(self.row_starts)
            self.view.indices = <const int32_t*>address(self.indices)
        if self.values.dtype not in (np.float32, np.float64):
            raise ValueError("The core needs float32 or float64 values")
        self.view.single_precision = self.values.dtype == np.float32
        self.view.values = address(self.values)
        self.view.stored = self.values.size


cdef class Watch:
    """Runs signal handlers and the caller's `check` for the core, and holds what they raise."""

    cdef object check, error

    def __cinit__(self, check=None):
        self.check = check

    cdef Settings settings(self, double tolerance, int threads):
        cdef Settings settings
        settings.tolerance = tolerance
        settings.threads = threads
        settings.stop.requested = stop_requested
        settings.stop.context = <void*>self
        return settings

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.error is not None:
            error, self.error = self.error, None
            raise error from None


cdef boolean stop_requested(void* context) noexcept with gil:
    cdef Watch watch = <Watch>context
    try:
        PyErr_CheckSignals()
        if watch.check is not None:
            watch.check()
    except BaseException as error:
        watch.error = error
    return watch.error is not None


cdef class Solution:
    cdef CSolution value

    @property
    def coef(self):
        return copy_to_array(self.value.coef.data(), self.value.coef.size(), np.float64)

    @property
    def margins(self):
        return copy_to_array(self.value.margins.data(), self.value.margins.size(), np.float64)

    @property
    def weights(self):
        return copy_to_array(self.value.weights.data(), self.value.weights.size(), np.float64)

    @property
    def bias(self):
        return self.value.bias

    @property
    def violation(self):
        return self.value.violation

    @property
    def iterations(self):
        return self.value.iterations

    @property
    def status(self):
        return STATUSES[<int>self.value.status]

    @property
    def method(self):
        return METHODS[<int>self.value.method]

    @property
    def precision(self):
        return PRECISIONS[<int>self.value.precision]


cdef class Trainer:
    cdef Matrix matrix
    cdef unique_ptr[CTrainer] trainer

    def __cinit__(self, X, kernel, method, size_t cache_bytes, simd):
        self.matrix = Matrix(X)
        cdef CKernel c_kernel = to_kernel(kernel)
        cdef SimdLevel level = to_level(simd)
        cdef Method c_method = <Method><int>METHODS.index(method)
        if method == "smo":
            with nogil:
                self.trainer = make_kernel_trainer(self.matrix.view, c_kernel, cache_bytes, level)
        else:
            with nogil:
                self.trainer = make_linear_trainer(self.matrix.view, c_method, level)

    def solve(self, positive, negative, *, Solution start, double scale, double tol,
              int64_t max_iter, int threads, uint64_t seed, check):
        cdef Bounds bounds = to_bounds(positive, negative)
        cdef WarmStart warm
        if start is not None:
            warm.solution, warm.scale = &start.value, scale
        cdef Watch watch = Watch(check)
        cdef Settings settings = watch.settings(tol, threads)
        settings.max_iterations, settings.seed = max_iter, seed
        cdef Solution solution = Solution()
        with watch, nogil:
            solution.value = self.trainer.get().solve(bounds, warm, settings)
        return solution

    def find_starts(self, list problems not None, *, double tol, int64_t max_iter, int threads, check):
        cdef vector[Bounds] bounds
        for positive, negative in problems:
            bounds.push_back(to_bounds(positive, negative))
        cdef Watch watch = Watch(check)
        cdef Settings settings = watch.settings(tol, threads)
        settings.max_iterations = max_iter
        cdef vector[CSolution] found
        with watch, nogil:
            found = self.trainer.get().find_starts(bounds, settings)
        starts = [Solution() for _ in range(found.size())]
        for k, start in enumerate(starts):
            (<Solution>start).value = move(found[k])
        return starts


def kernel_product(support, const double[::1] coef not None, kernel, X, simd, double tol, int threads):
    cdef Matrix vectors = Matrix(support), rows = Matrix(X)
    if <size_t>coef.shape[0] != vectors.view.rows:
        raise ValueError("The model has not one coefficient for each support vector")
    result = np.zeros(rows.view.rows)
    if coef.shape[0] == 0:
        return result
    cdef const double* c_coef = &coef[0]
    cdef double* out = <double*>address(result)
    cdef CKernel c_kernel = to_kernel(kernel)
    cdef SimdLevel level = to_level(simd)
    cdef Watch watch = Watch()
    cdef Settings settings = watch.settings(tol, threads)
    with watch, nogil:
        c_kernel_product(vectors.view, c_coef, c_kernel, rows.view, level, settings, out)
    return result


def nearest_rows(X, kernel, size_t count, simd, int threads):
    cdef Matrix rows = Matrix(X)
    result = np.zeros((rows.view.rows, count), np.int32)
    cdef int32_t* out = <int32_t*>address(result)
    cdef CKernel c_kernel = to_kernel(kernel)
    cdef SimdLevel level = to_level(simd)
    cdef Watch watch = Watch()
    cdef Settings settings = watch.settings(1, threads)
    with watch, nogil:
        c_nearest_rows(rows.view, c_kernel, count, level, settings, out)
    return result


def linear_product(const double[::1] weights not None, X, simd, int threads):
    cdef Matrix rows = Matrix(X)
    if <size_t>weights.shape[0] != rows.view.columns:
        raise ValueError("The model has not one weight for each feature")
    result = np.empty(rows.view.rows)
    cdef const double* c_weights = &weights[0]
    cdef double* out = <double*>address(result)
    cdef SimdLevel level = to_level(simd)
    cdef Watch watch = Watch()
    cdef Settings settings = watch.settings(1, threads)
    with watch, nogil:
        c_linear_product(c_weights, rows.view, level, settings, out)
    return result


include "_core_text.pxi"
