/* Launches the stencil as it was tuned. usage: stencil SPACE */
#include "../example.h"
#include "stencil.h"

enum { HEIGHT = 1080, WIDTH = 1920 };

static float image[HEIGHT][WIDTH], weights[STENCIL_SIDE][STENCIL_SIDE];

static float weighted_sum(int y, int x) {
    float sum = 0;
    for (int dy = 0; dy < STENCIL_SIDE; dy++)
        for (int dx = 0; dx < STENCIL_SIDE; dx++)
            sum += weights[dy][dx] * image[CLAMP(y + dy - STENCIL_RADIUS, HEIGHT)]
                                          [CLAMP(x + dx - STENCIL_RADIUS, WIDTH)];
    return sum;
}

int main(int argc, char **argv) {
    static float result[HEIGHT][WIDTH];
    for (int i = 0; i < HEIGHT * WIDTH; i++) /* small whole numbers, whose sums are exact */
        image[i / WIDTH][i % WIDTH] = (float)(i % 251);
    for (int i = 0; i < STENCIL_SIDE * STENCIL_SIDE; i++)
        weights[i / STENCIL_SIDE][i % STENCIL_SIDE] = (float)i;
    const float gain = 0.25F;
    void *out = to_device(NULL, sizeof result);

    segops *handle = open_space(argc > 1 ? argv[1] : "stencil.yaml");
    segops_op *op;
    segops_choice choice = SEGOPS_INIT(segops_choice);
    const int64_t shape[] = {HEIGHT, WIDTH};
    const void *args[] = {&gain, to_device(weights, sizeof weights), to_device(image, sizeof image),
                          out};
    check(segops_find(handle, "stencil", &op));
    check(segops_launch(op, shape, 2, args, 4, NULL, NULL));
    check(segops_lookup(op, shape, 2, &choice));
    check_cuda(cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost));

    int wrong = 0;
    for (int i = 0; i < HEIGHT * WIDTH; i++)
        wrong += result[i / WIDTH][i % WIDTH] != gain * weighted_sum(i / WIDTH, i % WIDTH);
    printf("stencil ran %s, in blocks of %u x %u: %d pixels wrong\n", describe_match(&choice),
           choice.block[0], choice.block[1], wrong);
    segops_close(handle);
    return wrong != 0;
}
