/* The key `args` of a step: arrays, values, structs, vectors, tensor maps and raw bytes. */
#include "base/hash.h"
#include "runtime/space/step_reader.h"

enum { TENSOR_ALIGNMENT = 16, POINTER_BYTES = 8 };

typedef struct {
    const StepReader *steps;
    Uses allowed;
    KernelArg *all; /* with room for every parameter and field */
} ArgsReader;

static bool is_array(const Arg *arg) { return arg->role != ARG_SCALAR && arg->role != ARG_LIST; }

/* Reads "NAME" or "NAME + OFFSET". False if the text is neither. */
static bool read_named(const ArgsReader *args, const Item *item, KernelArg *passed) {
    OpReader *reader = args->steps->reader;
    Reading *reading = reader->reading;
    size_t length = word_length(item->text);
    const char *rest = item->text + length + strspn(item->text + length, " ");
    passed->arg = arg_position(reader->op, reading_copy(reading, item->text, length));
    if (passed->arg < 0 || (*rest && (*rest != '+' || !is_array(&reader->op->args[passed->arg])))) {
        passed->arg = -1;
        return false;
    }
    step_check_available(args->steps, item, passed->arg);
    if (*rest) {
        step_check_sized(args->steps, item, passed->arg);
        Snippet whole = item_snippet(reading, item, "args");
        Item *offset = item_new(reading, ITEM_TEXT, snippet_place(&whole, rest + 1), rest + 1);
        passed->offset = step_note_expr(
            args->steps, read_expr(reader, offset, "offset", KIND_INT, args->allowed));
    }
    return true;
}

static void read_plain(const ArgsReader *args, const Item *item, KernelArg *passed) {
    OpReader *reader = args->steps->reader;
    Step *step = args->steps->step;
    if (read_named(args, item, passed))
        return;
    if (strcmp(item->text, "stream") != 0 ||
        scope_find(reader->op->scope, "stream", strlen("stream"))) {
        passed->kind = PASS_VALUE;
        passed->value = read_expr(reader, item, "args", KIND_NUMBER, args->allowed);
        return;
    }
    if (step->kind != STEP_CALL)
        reading_fail(reader->reading, item->place, "only a call takes 'stream'");
    passed->kind = PASS_STREAM;
    step->takes_stream = true;
    step_note_text(args->steps, "stream");
}

static void read_sizes(const ArgsReader *args, const Item *list, const char *key, int count,
                       const Expr **sizes) {
    OpReader *reader = args->steps->reader;
    if (list->count != count)
        reading_fail(reader->reading, list->place, "'%s' needs %d size%s here, not %d", key, count,
                     count == 1 ? "" : "s", list->count);
    step_note_text(args->steps, key);
    for (int i = 0; i < count; i++)
        sizes[i] = step_note_expr(args->steps, at_least(reader,
                                                        read_expr(reader, list->entries[i].value,
                                                                  key, KIND_INT, args->allowed),
                                                        key, strcmp(key, "strides") != 0));
}

/* The hardware needs that alignment, so callers must give it and no check takes it away. */
static void align_for_tensor_map(OpReader *reader, Place place, Arg *arg) {
    Reading *reading = reader->reading;
    if (arg->role != ARG_SCRATCH && !arg->align)
        arg->align =
            expr_of_node(reading, node_constant(reading, value_int(TENSOR_ALIGNMENT)), "16", place);
}

static void read_tensor_map(const ArgsReader *args, const Item *item, KernelArg *passed) {
    OpReader *reader = args->steps->reader;
    Reading *reading = reader->reading;
    item_fields(reading, item, "a tensor map",
                WORDS("tensor_map", "dims", "box", "strides", "swizzle", "l2_promotion", "fill"));
    const Item *array = item_need(reading, item, "tensor_map", "a tensor map");
    if (!read_named(args, array, passed) || !is_array(&reader->op->args[passed->arg]))
        reading_fail(reading, array->place, "'tensor_map' takes the name of an array, not '%s'",
                     array->text);
    step_check_sized(args->steps, array, passed->arg);
    if (args->steps->purpose == FOR_LAUNCH)
        align_for_tensor_map(reader, array->place, &reader->args[passed->arg]);
    const Item *dims = item_list(reading, item_need(reading, item, "dims", "a tensor map"));
    if (dims->count < 1 || dims->count > MAX_TENSOR_RANK)
        reading_fail(reading, dims->place, "a tensor map has 1 to %d dimensions, not %d",
                     MAX_TENSOR_RANK, dims->count);
    TensorMap *map = NEW(reading, TensorMap);
    map->rank = dims->count;
    read_sizes(args, dims, "dims", map->rank, map->dims);
    read_sizes(args, item_list(reading, item_need(reading, item, "box", "a tensor map")), "box",
               map->rank, map->box);
    if (item_get(item, "strides"))
        read_sizes(args, item_list(reading, item_get(item, "strides")), "strides", map->rank - 1,
                   map->strides + 1);
    map->swizzle =
        step_note_expr(args->steps, read_field(reader, item, "swizzle", KIND_INT, args->allowed));
    map->l2_promotion = step_note_expr(
        args->steps, read_field(reader, item, "l2_promotion", KIND_INT, args->allowed));
    map->fills_nan = item_choice(reading, item_get(item, "fill"), "fill", WORDS("zero", "nan"));
    step_note_text(args->steps, map->fills_nan ? "nan" : "zero");
    passed->kind = PASS_TENSOR_MAP;
    passed->map = map;
}

/* A field, or a lane of a field or of a vector. */
static void add_part(const ArgsReader *args, const Item *item, int parameter, const char *path,
                     int lane) {
    Reading *reading = args->steps->reader->reading;
    Step *step = args->steps->step;
    if (step->passed_count - step->arg_count == MAX_STRUCT_FIELDS)
        reading_fail(reading, item->place, "a step's structs have over %d fields, the limit",
                     MAX_STRUCT_FIELDS);
    KernelArg *part = &args->all[step->passed_count++];
    *part = (KernelArg){.parameter = parameter,
                        .path = path,
                        .lane = lane,
                        .query = path ? step->query_count++ : -1};
    step_note_text(args->steps,
                   reading_format(reading, "%d %s %d", parameter, path ? path : "", lane));
    (item->kind == ITEM_MAP ? read_tensor_map : read_plain)(args, item, part);
}

static void read_fields(const ArgsReader *args, const Item *fields, int parameter,
                        const char *outer);

static void read_member(const ArgsReader *args, const Item *item, int parameter, const char *path) {
    Reading *reading = args->steps->reader->reading;
    if (item->kind == ITEM_MAP && !item_get(item, "tensor_map")) {
        if (item_get(item, "struct"))
            item = item_get(item_fields(reading, item, "a struct", WORDS("struct", "fields")),
                            "fields");
        read_fields(args, item, parameter, reading_format(reading, "%s.", path));
        return;
    }
    if (item->kind != ITEM_LIST) {
        add_part(args, item, parameter, path, -1);
        return;
    }
    for (int i = 0; i < item->count; i++) {
        const Item *element = item->entries[i].value;
        if (element->kind <= ITEM_TEXT)
            add_part(args, element, parameter, path, i);
        else
            read_member(args, element, parameter, reading_format(reading, "%s[%d]", path, i));
    }
}

static void read_fields(const ArgsReader *args, const Item *fields, int parameter,
                        const char *outer) {
    Reading *reading = args->steps->reader->reading;
    fields = item_map(reading, fields, "'fields'");
    for (int i = 0; i < fields->count; i++) {
        const Entry *entry = &fields->entries[i];
        const char *name = entry->key->text, *at = name;
        while (continues_word(*at) || (*at && strchr(".[]", *at)))
            at++;
        if (!starts_word(*name) || *at)
            reading_fail(reading, entry->key->place, "'%s' is not the name of a field", name);
        read_member(args, entry->value, parameter, reading_format(reading, "%s%s", outer, name));
    }
}

static void read_struct(const ArgsReader *args, const Item *item, KernelArg *passed) {
    OpReader *reader = args->steps->reader;
    Step *step = args->steps->step;
    item_fields(reader->reading, item, "a struct", WORDS("struct", "fields"));
    passed->kind = PASS_STRUCT;
    passed->query = step->query_count++;
    passed->type = read_cpp_name(reader, item_need(reader->reading, item, "struct", "a struct"),
                                 "struct", args->steps->allowed);
    step->extras_hash = template_hash(step->extras_hash, passed->type);
    for (int i = 0; i < passed->type.count; i++)
        step_note_expr(args->steps, passed->type.pieces[i].value);
    read_fields(args, item_get(item, "fields"), passed->parameter, "");
}

static void read_pointer(const ArgsReader *args, const Entry *entry, const KernelArg *whole) {
    OpReader *reader = args->steps->reader;
    int64_t at;
    if (!text_to_int(entry->key->text, &at) || at < 0 || at > whole->byte_count - POINTER_BYTES)
        reading_fail(reader->reading, entry->key->place,
                     "'%s' is not the offset of a pointer in these %d bytes", entry->key->text,
                     whole->byte_count);
    item_text(reader->reading, entry->value, "pointers");
    add_part(args, entry->value, whole->parameter, NULL, (int)at);
    const KernelArg *part = &args->all[args->steps->step->passed_count - 1];
    if (part->arg < 0 || !is_array(&reader->op->args[part->arg]))
        reading_fail(reader->reading, entry->value->place,
                     "'pointers' takes the names of arrays, not '%s'", entry->value->text);
}

static void read_bytes(const ArgsReader *args, const Item *item, KernelArg *passed) {
    Reading *reading = args->steps->reader->reading;
    item_fields(reading, item, "raw bytes", WORDS("bytes", "pointers"));
    if (args->steps->step->kind == STEP_CALL)
        reading_fail(reading, item->place, "only a kernel takes 'bytes'");
    const Item *digits = item_get(item, "bytes");
    if (!text_to_bytes(item_text(reading, digits, "bytes"), &reading->scratch))
        reading_fail(reading, digits->place, "'bytes' takes pairs of hexadecimal digits");
    passed->kind = PASS_BYTES;
    passed->byte_count = (int)reading->scratch.length;
    passed->bytes = reading_take_scratch(reading);
    Step *step = args->steps->step;
    step->extras_hash = hash_bytes(step->extras_hash, passed->bytes, (size_t)passed->byte_count);
    const Item *pointers = item_map(reading, item_get(item, "pointers"), "'pointers'");
    for (int i = 0; i < pointers->count; i++)
        read_pointer(args, &pointers->entries[i], passed);
}

static void read_parameter(const ArgsReader *args, const Item *item, KernelArg *passed) {
    if (item_get(item, "bytes")) {
        read_bytes(args, item, passed);
    } else if (item->kind == ITEM_MAP) {
        (item_get(item, "tensor_map") ? read_tensor_map : read_struct)(args, item, passed);
    } else if (item->kind == ITEM_LIST) {
        passed->kind = PASS_VECTOR;
        for (int i = 0; i < item->count; i++)
            add_part(args, item->entries[i].value, passed->parameter, NULL, i);
    } else {
        read_plain(args, item, passed);
    }
}

static void check_list(const StepReader *steps, const Item *list) {
    const Step *step = steps->step;
    Reading *reading = steps->reader->reading;
    const Arg *taken = NULL;
    for (const KernelArg *passed = step->args; passed < step->args + step->passed_count; passed++)
        if (passed->arg >= 0 && steps->reader->op->args[passed->arg].role == ARG_LIST) {
            taken = &steps->reader->op->args[passed->arg];
            if (!step->batch)
                reading_fail(reading, list->entries[passed->parameter].value->place,
                             "a step that takes the list '%s' needs 'batch'", taken->name);
        }
    if (step->batch && !taken)
        reading_fail(reading, step->batch->place,
                     "a step with 'batch' needs a list among its 'args'");
    if (step->batch && step->is_packed)
        reading_fail(reading, list->place,
                     "a step with 'batch' takes no struct, vector, tensor map or offset");
}

void read_step_args(const StepReader *steps, const Item *map, Uses allowed) {
    Reading *reading = steps->reader->reading;
    Step *step = steps->step;
    const Item *list = item_list(reading, item_get(map, "args"));
    item_check_count(reading, list, MAX_KERNEL_ARGS, "kernel arguments");
    int room = list->count;
    for (int i = 0; i < list->count; i++)
        room = list->entries[i].value->kind > ITEM_TEXT ? list->count + MAX_STRUCT_FIELDS : room;
    ArgsReader args = {steps, allowed, NEW_ARRAY(reading, KernelArg, room)};
    step->args = args.all;
    step->arg_count = step->passed_count = list->count;
    step->is_packed = step->kind == STEP_CALL;
    for (int i = 0; i < list->count; i++) {
        args.all[i] = (KernelArg){.arg = -1, .parameter = i, .lane = -1, .query = -1};
        read_parameter(&args, list->entries[i].value, &args.all[i]);
        step->is_packed |= args.all[i].kind > PASS_VALUE || args.all[i].offset;
    }
    check_list(steps, list);
}
