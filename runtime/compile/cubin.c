/* A cubin is an ELF file. A kernel is a function symbol; its .nv.info and .nv.shared sections point
 * at its code section, and the file's own .nv.info holds attributes by symbol. */
#include "runtime/compile/cubin.h"

#include "base/hash.h"

#include <elf.h>
#include <limits.h>
#include <string.h>

enum {
    KERNEL_SYMBOL_FLAG = 0x10, /* in st_other */
    INFO_SECTION = SHT_LOPROC,
    FIRST_ABI_WITH_MOVED_TARGET = 8,
    RESERVED_SHARED_BYTES = 1024, /* counted in the section from compute capability 9.0 */
    FORMAT_WITH_PAYLOAD = 4
};

enum {
    ATTRIBUTE_MAX_THREADS = 0x05,
    ATTRIBUTE_EXACT_THREADS = 0x10,
    ATTRIBUTE_STACK_BYTES = 0x12,
    ATTRIBUTE_PARAM = 0x17,
    ATTRIBUTE_REGISTERS = 0x2f,
    ATTRIBUTE_LARGE_PARAM = 0x45 /* where the parameters total over 4 KiB */
};

typedef struct {
    const char *start;
    size_t length;
} Bytes;

typedef struct {
    Bytes file, section_names;
    Elf64_Ehdr header;
} Elf;

typedef struct {
    uint8_t kind;
    uint32_t words[3]; /* the start of its payload, else zeros */
} Attribute;

static int fail_damaged(void) { return FAIL(SEGOPS_ERR_ARGUMENT, "the cubin is damaged"); }

static int clamp_to_int(uint64_t value) { return value > INT_MAX ? INT_MAX : (int)value; }

static int slice(Bytes whole, uint64_t offset, uint64_t length, Bytes *part) {
    if (offset > whole.length || length > whole.length - offset)
        return fail_damaged();
    *part = (Bytes){whole.start + offset, length};
    return SEGOPS_OK;
}

static int string_at(Bytes table, uint64_t offset, const char **string) {
    if (offset >= table.length || table.start[table.length - 1] != '\0')
        return fail_damaged();
    *string = table.start + offset;
    return SEGOPS_OK;
}

/* `index` must be below e_shnum. */
static Elf64_Shdr section_at(const Elf *elf, size_t index) {
    Elf64_Shdr section;
    memcpy(&section, elf->file.start + elf->header.e_shoff + index * sizeof section,
           sizeof section);
    return section;
}

static int section_contents(const Elf *elf, size_t index, Bytes *contents) {
    if (index >= elf->header.e_shnum)
        return fail_damaged();
    Elf64_Shdr section = section_at(elf, index);
    return slice(elf->file, section.sh_offset, section.sh_size, contents);
}

static int elf_open(const void *cubin, size_t bytes, Elf *elf) {
    *elf = (Elf){.file = {cubin, bytes}};
    Elf64_Ehdr *header = &elf->header;
    if (bytes >= sizeof *header)
        memcpy(header, cubin, sizeof *header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != EM_CUDA)
        return FAIL(SEGOPS_ERR_ARGUMENT, "this is not a cubin");
    Bytes table;
    TRY(slice(elf->file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), &table));
    return section_contents(elf, header->e_shstrndx, &elf->section_names);
}

static int elf_target(const Elf *elf) {
    bool moved = elf->header.e_ident[EI_ABIVERSION] >= FIRST_ABI_WITH_MOVED_TARGET;
    return (int)(elf->header.e_flags >> (moved ? 8 : 0) & 0xff);
}

/* Takes the first attribute off `rest`. */
static int take_attribute(Bytes *rest, Attribute *attribute) {
    struct {
        uint8_t format, kind;
        uint16_t value;
    } head;
    Bytes payload;
    if (rest->length < sizeof head)
        return fail_damaged();
    memcpy(&head, rest->start, sizeof head);
    TRY(slice(*rest, sizeof head, head.format == FORMAT_WITH_PAYLOAD ? head.value : 0, &payload));
    *attribute = (Attribute){.kind = head.kind};
    memcpy(attribute->words, payload.start,
           payload.length < sizeof attribute->words ? payload.length : sizeof attribute->words);
    size_t taken = sizeof head + payload.length;
    return slice(*rest, taken, rest->length - taken, rest);
}

static void set_param(KernelInfo *kernel, uint32_t place, uint32_t bytes) {
    int position = (int)(place & 0xffff);
    if (position >= kernel->param_count)
        kernel->param_count = position + 1;
    if (position < CUBIN_MAX_PARAMS) {
        kernel->param_bytes[position] = (int)bytes;
        kernel->param_offsets[position] = (uint16_t)(place >> 16);
    }
}

static void apply_own_attribute(const Attribute *attribute, KernelInfo *kernel) {
    const uint32_t *words = attribute->words;
    if (attribute->kind == ATTRIBUTE_MAX_THREADS || attribute->kind == ATTRIBUTE_EXACT_THREADS)
        kernel->max_threads =
            clamp_to_int((uint64_t)clamp_to_int((uint64_t)words[0] * words[1]) * words[2]);
    else if (attribute->kind == ATTRIBUTE_PARAM)
        set_param(kernel, words[1], words[2] >> 18);
    else if (attribute->kind == ATTRIBUTE_LARGE_PARAM)
        set_param(kernel, words[1], words[2] & 0xffff);
}

static void apply_file_attribute(const Attribute *attribute, KernelInfo *kernel) {
    uint32_t value = attribute->words[1];
    if (attribute->kind == ATTRIBUTE_REGISTERS)
        kernel->registers = (int)(value & 0xffff);
    else if (attribute->kind == ATTRIBUTE_STACK_BYTES && value != UINT32_MAX) /* recursive */
        kernel->local_bytes = clamp_to_int(value);
}

static int read_attributes(const Elf *elf, size_t section, bool own, size_t symbol,
                           KernelInfo *kernel) {
    Bytes rest;
    TRY(section_contents(elf, section, &rest));
    while (rest.length > 0) {
        Attribute attribute;
        TRY(take_attribute(&rest, &attribute));
        if (own)
            apply_own_attribute(&attribute, kernel);
        else if (attribute.words[0] == symbol)
            apply_file_attribute(&attribute, kernel);
    }
    return SEGOPS_OK;
}

static int read_shared(const Elf *elf, const Elf64_Shdr *section, KernelInfo *kernel) {
    const char *name;
    TRY(string_at(elf->section_names, section->sh_name, &name));
    if (strncmp(name, ".nv.shared.", strlen(".nv.shared.")) != 0)
        return SEGOPS_OK;
    kernel->static_shared = clamp_to_int(section->sh_size);
    if (kernel->cc >= 90 && elf->header.e_type == ET_EXEC &&
        kernel->static_shared >= RESERVED_SHARED_BYTES)
        kernel->static_shared -= RESERVED_SHARED_BYTES;
    return SEGOPS_OK;
}

static int read_kernel(const Elf *elf, size_t symbol, size_t code_section, KernelInfo *kernel) {
    for (size_t i = 0; i < elf->header.e_shnum; i++) {
        Elf64_Shdr section = section_at(elf, i);
        /* In a code section, that field names a symbol. */
        bool own = section.sh_info == code_section && !(section.sh_flags & SHF_EXECINSTR);
        if (section.sh_type == INFO_SECTION && (own || section.sh_info == 0))
            TRY(read_attributes(elf, i, own, symbol, kernel));
        else if (own)
            TRY(read_shared(elf, &section, kernel));
        Bytes code;
        if ((own || i == code_section) && section.sh_type == SHT_PROGBITS &&
            !section_contents(elf, i, &code))
            kernel->code_hash = hash_bytes(kernel->code_hash, code.start, code.length);
    }
    kernel->code_hash = hash_word(hash_word(kernel->code_hash, (uint64_t)kernel->registers),
                                  (uint64_t)kernel->static_shared);
    return SEGOPS_OK;
}

static int read_symbols(const Elf *elf, Bytes *symbols, Bytes *names) {
    size_t table = 0;
    while (table < elf->header.e_shnum && section_at(elf, table).sh_type != SHT_SYMTAB)
        table++;
    TRY(section_contents(elf, table, symbols));
    return section_contents(elf, section_at(elf, table).sh_link, names);
}

int cubin_each_variable(const void *cubin, size_t bytes,
                        void (*visit)(const char *symbol, void *user), void *user) {
    Elf elf;
    Bytes symbols, names;
    TRY(elf_open(cubin, bytes, &elf));
    TRY(read_symbols(&elf, &symbols, &names));
    for (size_t i = 0; i < symbols.length / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        const char *name;
        memcpy(&symbol, symbols.start + i * sizeof symbol, sizeof symbol);
        TRY(string_at(names, symbol.st_name, &name));
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC &&
            ELF64_ST_TYPE(symbol.st_info) != STT_SECTION)
            visit(name, user);
    }
    return SEGOPS_OK;
}

/* Visits all kernels, or the one with the symbol `only`. */
static int visit_kernels(const void *cubin, size_t bytes, const char *only,
                         int (*visit)(const KernelInfo *, void *user), void *user) {
    Elf elf;
    Bytes symbols, names;
    TRY(elf_open(cubin, bytes, &elf));
    TRY(read_symbols(&elf, &symbols, &names));
    for (size_t i = 0; i < symbols.length / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.start + i * sizeof symbol, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & KERNEL_SYMBOL_FLAG) ||
            symbol.st_shndx == SHN_UNDEF)
            continue;
        KernelInfo kernel = {.cubin = cubin, .cubin_bytes = bytes, .cc = elf_target(&elf)};
        TRY(string_at(names, symbol.st_name, &kernel.symbol));
        if (only && strcmp(only, kernel.symbol) != 0)
            continue;
        TRY(read_kernel(&elf, i, symbol.st_shndx, &kernel));
        TRY(visit(&kernel, user));
    }
    return SEGOPS_OK;
}

int cubin_each_kernel(const void *cubin, size_t bytes, int (*visit)(const KernelInfo *, void *user),
                      void *user) {
    return visit_kernels(cubin, bytes, NULL, visit, user);
}

static int keep_kernel(const KernelInfo *kernel, void *kept) {
    *(KernelInfo *)kept = *kernel;
    return SEGOPS_OK;
}

int cubin_find_kernel(const void *cubin, size_t bytes, const char *symbol, KernelInfo *kernel) {
    *kernel = (KernelInfo){0};
    TRY(visit_kernels(cubin, bytes, symbol, keep_kernel, kernel));
    return kernel->symbol ? SEGOPS_OK : FAIL(SEGOPS_ERR_NOT_FOUND, "the cubin lacks %s", symbol);
}

const char *cubin_find_section(const void *cubin, size_t bytes, const char *name, size_t *length) {
    Elf elf;
    if (elf_open(cubin, bytes, &elf))
        return NULL;
    for (size_t i = 0; i < elf.header.e_shnum; i++) {
        const char *own;
        Bytes contents;
        if (!string_at(elf.section_names, section_at(&elf, i).sh_name, &own) &&
            strcmp(own, name) == 0 && !section_contents(&elf, i, &contents)) {
            *length = contents.length;
            return contents.start;
        }
    }
    return NULL;
}
