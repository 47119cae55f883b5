// Kernels whose results depend on the order of their arithmetic. Variant 0 is the reference, the
// others below 10 are right, and those from 10 up are wrong.
#include "pace.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T> struct Wide { typedef float Type; };
template <> struct Wide<double> { typedef double Type; };

// Variant 0 goes from left to right, 1 in interleaved parts, 2 backwards, and 3 in doubles.
template <typename W, typename Term> __device__ W sum_of(int v, int count, Term term) {
    W sum = 0;
    double exact = 0;
    if (v == 0 || v == 2)
        for (int j = 0; j < count; j++)
            sum += term(v ? count - 1 - j : j);
    else if (v == 3) {
        for (int j = 0; j < count; j++)
            exact += term(j);
        sum = exact;
    } else
        for (int part = 0; part < 256; part++) {
            W own = 0;
            for (int j = part; j < count; j += 256)
                own += term(j);
            sum += own;
        }
    return sum;
}

// Each row has its own scale: `ratio` times that of the row before, over four rows.
template <typename T>
__global__ void row_dots(int v, int rows, int k, float ratio, float sentinel, const T *a, const T *b,
                         T *y) {
    typedef typename Wide<T>::Type W;
    long long row = thread_index();
    if (row >= rows)
        return;
    W sum = sum_of<W>(v, v == 12 ? k - k / 16 : k,
                      [&](int j) { return W(a[row * k + j]) * W(b[row * k + j]); });
    for (int i = 0; i < row % 4; i++)
        sum *= ratio;
    bool is_smallest = row % 4 == 3 || rows < 4;
    if ((v == 10 && is_smallest) || (v == 13 && row == rows - 1))
        sum = 0;
    if (v == 11 && is_smallest)
        sum *= 2;
    if (v == 14)
        sum = float(__float2bfloat16(float(sum)));
    if (v == 15)
        sum = float(sum);
    if (v == 16)
        sum *= W(1.001);
    y[row] = T(sentinel != 0 && row % 4 == 0 ? W(sentinel) : sum);
}

extern "C" __global__ void half_sums(int v, int rows, int k, const __half *x, __half *y) {
    long long row = thread_index();
    int parts = v == 0 ? 1 : v == 1 ? 4 : 16;
    __half sum = __half(0.f);
    for (int part = v == 10; part < parts && row < rows; part++) {
        __half own = __half(0.f);
        for (int j = part; j < k; j += parts)
            own = __half(float(own) + float(x[row * k + j]));
        y[row] = sum = __half(float(sum) + float(own));
    }
}

extern "C" __global__ void atomic_dot(int n, const float *a, const float *b, float *y) {
    if (thread_index() < n)
        atomicAdd(y, a[thread_index()] * b[thread_index()]);
}

template <typename T> __global__ void softmax(int v, int rows, int k, const T *x, T *y) {
    long long row = thread_index();
    if (row >= rows)
        return;
    x += row * k;
    float top = x[0];
    for (int j = 1; j < k; j++)
        top = fmaxf(top, x[j]);
    auto term = [&](int j) {
        return v == 4 ? exp2f((float(x[j]) - top) * 1.44269504f) : expf(float(x[j]) - top);
    };
    float sum = sum_of<float>(v, v == 10 ? k - k / 8 : k, term);
    for (int j = 0; j < k; j++) {
        float p = v == 4 ? term(j) * (1 / sum) : term(j) / sum;
        y[row * k + j] = T(v == 11 && p < 2e-5f ? 0 : v == 12 && j >= k - 2 ? 2 * p : p);
    }
}

extern "C" __global__ void layer_norm(int v, int rows, int k, const float *x, float *y) {
    long long row = thread_index();
    if (row >= rows)
        return;
    x += row * k;
    float mean = sum_of<float>(v, k, [&](int j) { return x[j]; }) / k;
    float squares = sum_of<float>(v, k, [&](int j) { return (x[j] - mean) * (x[j] - mean); });
    float factor = rsqrtf(squares / (v == 10 ? k - 1 : k) + (v == 11 ? 1e-2f : 1e-5f));
    for (int j = 0; j < k; j++)
        y[row * k + j] = (x[j] - mean) * factor;
}

// With a ReLU. Variant 4 rounds the two halves of its sum to T.
template <typename T> __global__ void product(int v, int n, const T *a, const T *b, T *c) {
    long long row = thread_index() / n, column = thread_index() % n;
    if (row >= n)
        return;
    auto term = [&](int j) { return float(a[row * n + j]) * float(b[j * n + column]); };
    float sum = sum_of<float>(v, v == 10 ? n - 1 : v == 4 ? n / 2 : n, term);
    if (v == 4)
        sum = float(T(sum)) +
              float(T(sum_of<float>(0, n - n / 2, [&](int j) { return term(n / 2 + j); })));
    c[thread_index()] = T(fmaxf(v == 11 ? 1.05f * sum : sum, 0));
}

extern "C" __global__ void scan(int v, int n, const float *x, float *y) {
    float before = 0, own = 0;
    double exact = 0;
    for (int i = 0; i < n; i++) {
        if (v != 0 && i % 512 == 0) {
            before += v == 10 && i ? own - x[i - 1] : own;
            own = 0;
        }
        own += x[i];
        exact += x[i];
        y[i] = v == 3 ? exact : v == 11 && i == n - 1 ? 0 : before + own;
    }
}

extern "C" __global__ void adam(int v, int n, float rate, const float *g, float *m, float *s,
                                float *p) {
    long long i = thread_index();
    if (i >= n)
        return;
    m[i] = v ? m[i] + 0.1f * (g[i] - m[i]) : 0.9f * m[i] + 0.1f * g[i];
    s[i] = v ? s[i] + 0.001f * (g[i] * g[i] - s[i]) : 0.999f * s[i] + 0.001f * g[i] * g[i];
    float step = m[i] / (sqrtf(s[i]) + 1e-3f) * (v == 10 ? 0 : v == 11 ? 2 : v == 12 ? 1.1f : 1);
    p[i] = v ? p[i] * (1 - 0.01f * rate) - rate * step : p[i] - rate * (step + 0.01f * p[i]);
}

extern "C" __global__ void gelu(int v, int n, const float *x, float *y) {
    long long i = thread_index();
    if (i >= n)
        return;
    float u = 0.7978846f * (x[i] + 0.044715f * x[i] * x[i] * x[i]);
    y[i] = v == 0    ? 0.5f * x[i] * (1 + tanhf(u))
           : v == 1  ? x[i] / (1 + expf(-2 * u))
           : v == 10 ? 0.5f * x[i] * (1 + erff(x[i] * 0.70710678f))
                     : x[i] / (1 + expf(-1.702f * x[i]));
}

extern "C" __global__ void interleaved(int v, int n, const float *x, float *y) {
    long long i = thread_index();
    float tiny = v == 10 || (v == 12 && i >= n - 2) ? 0 : v == 11 ? 2e-12f : 1e-12f;
    if (i < n)
        y[i] = (2 * x[i] + 1) * (i % 2 ? tiny : 1);
}

extern "C" __global__ void tanh_in_place(int v, int n, float *y) {
    long long i = thread_index();
    if (i < n)
        y[i] = v == 0 ? tanhf(y[i]) : v == 1 ? 1 - 2 / (expf(2 * y[i]) + 1) : y[i] - y[i] * y[i] * y[i] / 3;
}

template <typename T> __global__ void shrink(int v, int n, float factor, const T *x, T *y) {
    long long i = thread_index();
    if (i >= n)
        return;
    float value = v ? float(x[i]) / (1 / factor) : float(x[i]) * factor;
    y[i] = T(v == 10 || (v == 12 && i >= n - 3) ? 0 : v == 11 ? 2 * value : value);
    if (v == 13 && !(fabsf(value) < 1e38f))
        y[i] = T(-value);
}

extern "C" __global__ void integer_sums(int v, int rows, int k, const int *x, float *y) {
    long long row = thread_index();
    if (row < rows)
        y[row] = sum_of<float>(v, v == 10 ? k - 1 : k, [&](int j) { return x[row * k + j] * 0.1f; });
}
