/* Gathers every __shared__ variable, so that the emulator can fill and swap them together. */
SECTIONS {
    .shared (NOLOAD) : ALIGN(1024) {
        emu_static_shared = .;
        *(.noinit .noinit.*)
        emu_static_shared_end = .;
    }
} INSERT AFTER .bss;
