/* Shared by the kernel and the program that launches it. */
#ifndef STENCIL_H
#define STENCIL_H

enum { STENCIL_RADIUS = 2, STENCIL_SIDE = 2 * STENCIL_RADIUS + 1 };

#define CLAMP(at, size) ((at) < 0 ? 0 : (at) < (size) ? (at) : (size)-1)

#endif
