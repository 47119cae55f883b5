#include "tuner/store/gpu_list.h"

#include "tuner/process/system.h"

#include <string.h>

static Gpu *find(const GpuList *list, const Gpu *gpu) {
    for (int i = 0; i < list->count; i++)
        if (list->all[i].sms == gpu->sms && strcmp(list->all[i].name, gpu->name) == 0)
            return &list->all[i];
    return NULL;
}

int gpu_list_add(GpuList *list, const Gpu *gpu) {
    return find(list, gpu) ? SEGOPS_OK : PUSH(list->all, list->count, *gpu);
}

int gpu_list_add_record(GpuList *list, const Record *record) {
    Gpu gpu;
    TRY(gpu_by_record(record->gpu, record->cc, record->sms, record->limits, &gpu));
    Gpu *known = find(list, &gpu);
    if (known && *record->limits)
        *known = gpu;
    return gpu_list_add(list, &gpu);
}
