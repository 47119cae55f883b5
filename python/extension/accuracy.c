#include "python/extension/array.h"

/* top_indices, labels: gives (accuracy, [correct, total]). */
int launch_accuracy(Call *call, PyObject *const *args, PyObject **result) {
    static const int64_t two = 2;
    Array indices, labels, counts, ratio;
    segops_type index_type, label_type;
    if (array_read_typed(call, args[0], "top_indices", index_types, &indices, &index_type) ||
        array_expect_rank(&indices, "top_indices", 2) ||
        array_read_typed(call, args[1], "labels", index_types, &labels, &label_type))
        return -1;
    if (labels.rank != 1 && (labels.rank != 2 || labels.shape[1] != 1))
        return RAISE(PyExc_ValueError, "labels must have the shape [N] or [N, 1]");
    if (array_new(call, SEGOPS_I64, 1, &two, &counts) ||
        array_new(call, SEGOPS_F32, 0, NULL, &ratio) ||
        CALL(call, segops_accuracy(indices.data, index_type, indices.shape[0], indices.shape[1],
                                   labels.data, label_type, labels.count, counts.data, ratio.data,
                                   &call->options)))
        return -1;
    *result = PyTuple_Pack(2, ratio.object, counts.object);
    return *result ? 0 : -1;
}
