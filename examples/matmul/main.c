/* Launches the matrix product as it was tuned. usage: matmul SPACE */
#include "../example.h"

enum { M = 1000, N = 1200, K = 500 };

int main(int argc, char **argv) {
    static float a[M][K], b[K][N], c[M][N];
    for (int d = 0; d < K; d++) { /* small whole numbers, whose sums are exact */
        for (int row = 0; row < M; row++)
            a[row][d] = (float)((row + d) % 7);
        for (int column = 0; column < N; column++)
            b[d][column] = (float)((3 * d + column) % 5);
    }
    void *product = to_device(NULL, sizeof c);

    segops *handle = open_space(argc > 1 ? argv[1] : "matmul.yaml");
    segops_op *op;
    segops_choice choice = SEGOPS_INIT(segops_choice);
    const int64_t shape[] = {SEGOPS_F32, M, N, K};
    const void *args[] = {to_device(a, sizeof a), to_device(b, sizeof b), product};
    check(segops_find(handle, "matmul", &op));
    check(segops_launch(op, shape, 4, args, 3, NULL, NULL));
    check(segops_lookup(op, shape, 4, &choice));
    check_cuda(cudaMemcpy(c, product, sizeof c, cudaMemcpyDeviceToHost));

    for (int row = 0; row < M; row++)
        for (int d = 0; d < K; d++)
            for (int column = 0; column < N; column++)
                c[row][column] -= a[row][d] * b[d][column];
    int wrong = 0;
    for (int i = 0; i < M * N; i++)
        wrong += c[i / N][i % N] != 0;
    printf("matmul ran %s, in blocks of %u x %u: %d elements wrong\n", describe_match(&choice),
           choice.block[0], choice.block[1], wrong);
    segops_close(handle);
    return wrong != 0;
}
