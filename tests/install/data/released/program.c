/* Uses each sized struct of the released header, placed just before a page that cannot be touched. */
#define _DEFAULT_SOURCE
#include "segops.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(call)                                                                                \
    if (call)                                                                                      \
    return printf("%s: %s\n", #call, segops_last_error()), 1
#define AT_PAGE_END(type, name)                                                                    \
    type *name = page_end(sizeof(type));                                                           \
    *name = SEGOPS_INIT(type)

static void *page_end(size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    return pages + page - bytes;
}

int main(void) {
    static _Alignas(256) char memory[4][256]; /* launches are only recorded */
    AT_PAGE_END(segops_options, options);
    AT_PAGE_END(segops_choice, choice);
    AT_PAGE_END(segops_scratch, scratch);
    AT_PAGE_END(segops_list, list);
    AT_PAGE_END(segops_call, call);
    AT_PAGE_END(segops_segments, segments);

    segops_op *op;
    int64_t block;
    options->spaces = (const char *[]){"first.yaml", NULL};
    CHECK(segops_open(options, &call->handle));
    CHECK(segops_find(call->handle, "first", &op));
    CHECK(segops_lookup(op, NULL, 0, choice));
    CHECK(segops_choice_int(choice, "block", &block));

    list->data = (const void *[]){memory[0]};
    list->lengths = (int64_t[]){1};
    list->count = 1;
    CHECK(segops_launch(op, NULL, 0, ((const void *[]){memory[1], list}), 2, scratch, NULL));

    char *explanation;
    call->scratch = scratch;
    call->explain = &explanation;
    segments->count = 1;
    segments->offsets = memory[2];
    segments->index_type = SEGOPS_I64;
    CHECK(segops_segment_reduce(memory[0], SEGOPS_F32, 4, 1, segments, SEGOPS_SUM, NULL, memory[3],
                                call));
    printf("%d %u %d\n", (int)block, choice->block[0], explanation[0] == '{');
    return 0;
}
