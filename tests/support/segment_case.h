/* Segment reduce problems, run on the device and checked against a plain CPU result. */
#ifndef TESTS_SUPPORT_SEGMENT_CASE_H
#define TESTS_SUPPORT_SEGMENT_CASE_H

#include "tests/support/device.h"

/* Holds any element exactly. */
typedef long double Number;

typedef enum {
    LAYOUT_EVEN,
    LAYOUT_SKEWED,
    LAYOUT_GIANT,   /* one segment has every row */
    LAYOUT_SINGLES, /* a row each, as far as they go */
    LAYOUT_LOOSE,   /* some rows at both ends are in no segment */
    LAYOUT_STRAY,   /* indices pass both ends of their range */
    LAYOUT_COUNT
} Layout;

typedef enum {
    DISORDER_ONE,      /* a single index is below the one ahead of it */
    DISORDER_LAST,     /* only the last is */
    DISORDER_APPENDED, /* a second sorted run follows the first, as self-loops follow edges */
    DISORDER_REVERSED,
    DISORDER_SHUFFLED,
    DISORDER_NOISE, /* a third of the indices become any value of their type */
    DISORDER_COUNT
} Disorder;

typedef struct {
    segops_type type, index_type;
    segops_reduction how;
    bool by_ids;
    int64_t rows, width, segments;
    int shift;   /* elements by which each array misses a 256-byte boundary */
    Number fill; /* must be exact in `type` */
    const Number *x, *grad;
    const int64_t *indices;
    segops *handle; /* from open_serving(), if the calls must use its configuration */
    bool deterministic;
} SegmentCase;

/* The arrays that these return live until segment_free_all(). */

/* Draws sorted indices, and values whose sums are exact in any order, with many ties. */
void segment_draw(SegmentCase *c, Layout layout, uint64_t seed);
/* Puts ids out of order, or makes offsets decrease. Fewer than two stay as they are. */
void segment_disorder(SegmentCase *c, Disorder way, uint64_t seed);
/* Run the call, and return its result and status flags. */
Number *segment_forward(const SegmentCase *c, int *flags);
Number *segment_backward(const SegmentCase *c, const Number *out, int *flags);
/* Fail unless results and flags are exactly the CPU's. */
void segment_check_forward(const SegmentCase *c);
void segment_check_backward(const SegmentCase *c);
void segment_assert_equal(const SegmentCase *c, const Number *got, const Number *expected,
                          int64_t count);

/* The parts of those, for other ops over segments. */
bool segment_offsets_decrease(const SegmentCase *c);
/* Each row's segment, or -1. */
int64_t *segment_of_rows(const SegmentCase *c);
void segment_assert_flags(const SegmentCase *c, int flags);
segops_segments segment_upload_indices(const SegmentCase *c);
void *segment_upload(const SegmentCase *c, const Number *values, int64_t count);
Number *segment_download(const SegmentCase *c, const void *device, int64_t count);

void *segment_host_array(int64_t count, size_t element_bytes);
/* Frees device memory too, and checks its guards. */
void segment_free_all(void);
/* The same, as a test's teardown. */
int segment_teardown(void **state);

#endif
