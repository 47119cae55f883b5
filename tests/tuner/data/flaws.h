// The variants of flawed.cu. Those after the first two are faster, and must not win.
enum {
    SLOW,
    RIGHT,
    TYPO,
    WILD_WRITE,
    HANG,
    PAST_OUTPUT,
    BEFORE_OUTPUT,
    PAST_SCRATCH,
    HALF_OUTPUT,
    ODD_SIZES,
    CHANGES_INPUT,
    GIVES_NAN,
    NEEDS_ZEROED_SCRATCH,
    NEEDS_ALIGNMENT,
    LOWER_EDGE,
    OTHER_CHOICE,
    VECTOR_TAIL,
    UNTIMED_DATA,
    FLAW_COUNT
};
