#include "tuner/cli/loss.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

int loss_read(const Cli *cli, double *most_loss) {
    char number[32];
    size_t length = cli->loss ? strcspn(cli->loss, "%") : 0;
    *most_loss = 0;
    if (!cli->loss)
        return SEGOPS_OK;
    snprintf(number, sizeof number, "%.*s", (int)length, cli->loss);
    if (strcmp(cli->loss + length, "%") != 0 || !text_to_real(number, most_loss) ||
        !(*most_loss > 0))
        return FAIL(SEGOPS_ERR_ARGUMENT, "--loss takes a percentage such as 5%%, not '%s'",
                    cli->loss);
    *most_loss /= 100;
    return SEGOPS_OK;
}

static double worst_loss(const Thinning *thinning) {
    double worst = 0;
    for (size_t i = 0; i < thinning->count; i++)
        worst = fmax(worst, thinning->substitutions[i].loss);
    return worst;
}

static double mean_loss(const Thinning *thinning) {
    double mean = 0;
    for (size_t i = 0; i < thinning->count; i++)
        mean += thinning->substitutions[i].loss / (double)thinning->buckets;
    return mean;
}

void loss_print(const Thinning *thinning) {
    if (!thinning->path[0])
        return;
    printf("Configurations: %zu in place of %zu. %zu of %zu buckets lose time: %.1f%% at most, and "
           "%.1f%% in the mean of all.\n",
           thinning->configs_after, thinning->configs_before, thinning->count, thinning->buckets,
           100 * worst_loss(thinning), 100 * mean_loss(thinning));
    for (size_t i = 0; i < thinning->count; i++) {
        const Record *record = thinning->substitutions[i].record;
        Buffer line = {0};
        buffer_printf(&line, "  %5.1f%%  %s %s on %s", 100 * thinning->substitutions[i].loss,
                      record->op, record->bucket, record->gpu);
        print_inert(buffer_text(&line));
        putchar('\n');
        buffer_free(&line);
    }
}

json_t *loss_to_json(const Thinning *thinning) {
    if (!thinning->path[0])
        return json_null();
    json_t *buckets = json_array();
    for (size_t i = 0; i < thinning->count; i++) {
        const Record *record = thinning->substitutions[i].record;
        json_array_append_new(buckets, json_pack("{ss,ss,ss,sf}", "op", record->op, "gpu",
                                                 record->gpu, "bucket", record->bucket, "loss",
                                                 thinning->substitutions[i].loss));
    }
    return json_pack("{sI,sI,sf,sf,so}", "configs", (json_int_t)thinning->configs_after,
                     "configs_before", (json_int_t)thinning->configs_before, "worst",
                     worst_loss(thinning), "mean", mean_loss(thinning), "buckets", buckets);
}
