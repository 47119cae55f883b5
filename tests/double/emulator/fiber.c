#include "tests/double/emulator/fiber.h"

#include "tests/double/state.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifndef __x86_64__
#error "the emulator's fibers are written for x86-64"
#endif

enum { SAVED_REGISTERS = 6, RED_ZONE = 128 };

__asm__(".text\n"
        ".globl fiber_switch\n"
        ".hidden fiber_switch\n"
        "fiber_switch:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n");

static struct {
    char *memory;
    size_t mapped, stride, used;
    char *given_back; /* a list, linked through the word at each top */
} stacks;

void stacks_reset(size_t count, size_t bytes) {
    /* The odd cache lines keep the tops of the stacks out of each other's cache sets. */
    stacks.stride = (bytes + 4095) / 4096 * 4096 + 320;
    stacks.used = 0;
    stacks.given_back = NULL;
    if (count * stacks.stride <= stacks.mapped)
        return;
    if (stacks.memory)
        munmap(stacks.memory, stacks.mapped);
    stacks.mapped = count * stacks.stride;
    stacks.memory = mmap(NULL, stacks.mapped, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stacks.memory == MAP_FAILED)
        abort();
    madvise(stacks.memory, stacks.mapped, MADV_NOHUGEPAGE);
}

char *stack_take(void) {
    char *stack = stacks.given_back;
    if (!stack)
        return stacks.memory + ++stacks.used * stacks.stride - 16;
    stacks.given_back = *(char **)stack;
    return stack;
}

void stack_give_back(char *stack) {
    *(char **)stack = stacks.given_back;
    stacks.given_back = stack;
}

void *fiber_start(char *stack, void (*entry)(void)) {
    void (**return_address)(void) = (void (**)(void))stack - 2;
    *return_address = entry;
    return return_address - SAVED_REGISTERS;
}

static const int caught[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
static struct sigaction previous[COUNT_OF(caught)];
static void (*catcher)(int signal, void *address);
static pthread_t catching_thread;

/* Returns into the catcher, so that the kernel and the sanitizers see the handler end. */
static void on_signal(int signal, siginfo_t *info, void *context) {
    if (!pthread_equal(pthread_self(), catching_thread)) {
        signals_release();
        return;
    }
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_RDI] = signal;
    registers[REG_RSI] = (greg_t)info->si_addr;
    registers[REG_RSP] = ((registers[REG_RSP] - RED_ZONE) & -16) - 8;
    registers[REG_RIP] = (greg_t)catcher;
}

void signals_catch(void (*handler)(int signal, void *address)) {
    catcher = handler;
    catching_thread = pthread_self();
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &action, &previous[i]);
}

void signals_release(void) {
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaction(caught[i], &previous[i], NULL);
}
