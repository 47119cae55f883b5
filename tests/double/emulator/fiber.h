/* Stacks that take turns on one host thread, and the signals that they raise. x86-64 only. */
#ifndef TESTS_DOUBLE_EMULATOR_FIBER_H
#define TESTS_DOUBLE_EMULATOR_FIBER_H

#include <stddef.h>

/* Saves where the caller is in *from, and goes on at `to`. */
void fiber_switch(void **from, void *to);

/* Makes all of `count` stacks free, each with at least `bytes`. */
void stacks_reset(size_t count, size_t bytes);
char *stack_take(void);
void stack_give_back(char *stack);
/* A place to switch to, at which `entry` starts on that stack. It must not return. */
void *fiber_start(char *stack, void (*entry)(void));

/* Until signals_release(), a bad access or instruction in this thread goes on in `handler`, which
 * must not return. */
void signals_catch(void (*handler)(int signal, void *address));
void signals_release(void);

#endif
