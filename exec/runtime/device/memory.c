#include "exec/runtime/device/memory.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "exec/system/float_mode.h"

/* Lets AddressSanitizer see past the end of a block, and its use after release. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define POISONS_BLOCKS
#endif
#endif
#if defined(POISONS_BLOCKS) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
static void expose(const ig_block *block, size_t bytes, size_t capacity) {
    if (!block->owner->executor->host_memory) return;
    ASAN_POISON_MEMORY_REGION(block->memory, capacity);
    ASAN_UNPOISON_MEMORY_REGION(block->memory, bytes);
}
#else
#define expose(block, bytes, capacity) ((void)0)
#endif

/* Classes rise in steps of 64 bytes up to 2 KiB, and then 16 to a doubling. With the margin, the
 * pool holds less than 10% over its peak, apart from a slack that keeps small programs whose sizes
 * change from ever missing. */
enum { GRAIN_BITS = 6, STEP_BITS = 4, MARGIN_DIVISOR = 32, SLACK_BYTES = 4 << 20 };

/* Packed forms take at most a quarter of the limit. Two serve a matrix and its transpose. */
enum { MOST_PACKED_BYTES = 1 << 30, PACKED_SHARE = 4, MOST_PACKED_FORMS = 2 };

typedef struct ig_kept_form {
    int64_t key[IG_PACKING_WORDS];
    uint64_t first_run;
    ig_block *block;                    /* or NULL */
    struct ig_kept_form *next;          /* of the same contents */
    struct ig_kept_form *newer, *older; /* among those with a block */
} kept_form;

static void drop_packed(ig_memory *memory, kept_form *form) {
    if (!form->block) return;
    DL_DELETE2(memory->packed_forms, form, newer, older);
    memory->packed_bytes -= form->block->bytes;
    ig_block_release(form->block);
    form->block = NULL;
}

static int class_of(size_t bytes) {
    size_t last_grain = (bytes - 1) >> GRAIN_BITS;
    int doublings = 63 - STEP_BITS - __builtin_clzll(last_grain | 1 << STEP_BITS);
    return (doublings << STEP_BITS) + (int)(last_grain >> doublings);
}

static size_t capacity_of(int size_class) {
    int doublings = size_class >> STEP_BITS ? (size_class >> STEP_BITS) - 1 : 0;
    return (size_t)(size_class - (doublings << STEP_BITS) + 1) << (doublings + GRAIN_BITS);
}

static void add_usage(ig_usage *usage, size_t bytes) {
    usage->live += bytes;
    if (usage->live > usage->peak) usage->peak = usage->live;
}

/* The head of each list is the most recently used, and its back link is the least. */
static ig_block *take_spare(ig_memory *memory, ig_block *block) {
    DL_DELETE2(memory->spares_of_class[block->size_class], block, previous, next);
    DL_DELETE2(memory->spares, block, newer, older);
    return block;
}

static void give_back_oldest(ig_memory *memory) {
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see that a freed block left the list
    ig_block *block = take_spare(memory, memory->spares->newer);
    size_t capacity = capacity_of(block->size_class);
    expose(block, capacity, capacity);
    memory->executor->release(memory->state, block->memory, capacity);
    memory->held -= capacity;
    free(block);
}

static bool has_room(const ig_memory *memory, size_t capacity) {
    uint64_t needed = memory->needed.live + capacity;
    uint64_t peak = needed > memory->needed.peak ? needed : memory->needed.peak;
    uint64_t room = peak + peak / MARGIN_DIVISOR + SLACK_BYTES + memory->executor->spare_bytes;
    return memory->held + capacity <= (room < memory->limit ? room : memory->limit);
}

static ig_block *allocate_block(ig_memory *memory, int size_class) {
    size_t capacity = capacity_of(size_class);
    while (memory->spares && !has_room(memory, capacity)) give_back_oldest(memory);
    if (memory->held + capacity > memory->limit) return NULL;
    ig_block *block = malloc(sizeof *block);
    if (!block) return NULL;
    void *fresh = memory->executor->allocate(memory->state, capacity);
    if (!fresh && memory->spares) {
        while (memory->spares) give_back_oldest(memory);
        fresh = memory->executor->allocate(memory->state, capacity);
    }
    if (!fresh) {
        free(block);
        return NULL;
    }
    memory->held += capacity;
    *block = (ig_block){.memory = fresh, .owner = memory, .size_class = size_class};
    return block;
}

static ig_block *find_block(ig_memory *memory, int size_class, ig_lifetime lifetime) {
    ig_block **spares = memory->spares_of_class;
    while (memory->held > memory->limit && memory->spares) give_back_oldest(memory);
    if (spares[size_class]) return take_spare(memory, spares[size_class]);
    if (lifetime == IG_TEMPORARY && !has_room(memory, capacity_of(size_class)))
        for (int larger = size_class + 1; larger < IG_BLOCK_CLASSES; larger++)
            if (spares[larger]) return take_spare(memory, spares[larger]);
    return allocate_block(memory, size_class);
}

static ig_block *new_block(ig_memory *memory, size_t bytes, ig_lifetime lifetime) {
    int size_class = class_of(bytes);
    ig_block *block =
        size_class < IG_BLOCK_CLASSES ? find_block(memory, size_class, lifetime) : NULL;
    if (!block) return NULL;
    block->references = 1;
    block->bytes = bytes;
    add_usage(memory->total, bytes);
    add_usage(&memory->needed, capacity_of(size_class));
    expose(block, bytes, capacity_of(block->size_class));
    return block;
}

ig_block *ig_block_new(ig_memory *memory, size_t bytes, ig_lifetime lifetime) {
    ig_block *block = new_block(memory, bytes, lifetime);
    if (block || !memory->packed_forms) return block;
    while (memory->packed_forms) drop_packed(memory, memory->packed_forms);
    return new_block(memory, bytes, lifetime);
}

ig_block *ig_block_borrow(const void *data) {
    ig_block *block = malloc(sizeof *block);
    if (block) *block = (ig_block){.references = 1, .memory = (void *)data};
    return block;
}

static void release_whole(void *whole) { ig_block_release(whole); }

ig_block *ig_block_part(ig_block *block, size_t offset) {
    ig_block *part = ig_block_borrow((char *)block->memory + offset);
    if (!part) return NULL;
    part->bytes = block->bytes;
    part->user = part->whole = ig_block_hold(block->whole ? block->whole : block);
    part->on_release = release_whole;
    return part;
}

static void end_usage(const ig_block *block) {
    block->owner->total->live -= block->bytes;
    block->owner->needed.live -= capacity_of(class_of(block->bytes));
}

size_t ig_block_disown(ig_block *block) {
    size_t capacity = capacity_of(block->size_class);
    end_usage(block);
    expose(block, capacity, capacity);
    block->owner->held -= capacity;
    block->owner = NULL;
    return capacity;
}

void ig_block_release(ig_block *block) {
    if (!block || --block->references) return;
    ig_memory *memory = block->owner;
    if (!memory) {
        if (block->on_release) ig_call_host(block->on_release, block->user);
        free(block);
        return;
    }
    end_usage(block);
    expose(block, 0, capacity_of(block->size_class));
    DL_PREPEND2(memory->spares_of_class[block->size_class], block, previous, next);
    DL_PREPEND2(memory->spares, block, newer, older);
}

static void destroy_contents(ig_storage *storage) {
    ig_contents *contents = (ig_contents *)storage;
    ig_block_release(contents->block);
    if (contents->true_places) ig_block_release(contents->true_places);
    while (contents->packed_forms) {
        kept_form *form = contents->packed_forms;
        contents->packed_forms = form->next;
        drop_packed(contents->owner, form);
        free(form);
    }
    if (contents->host_copy) free(contents->host_copy);
    if (contents->fault.message) free(contents->fault.message);
    LL_PREPEND2(contents->owner->unused_contents, contents, next_unused);
}

ig_contents *ig_contents_new(ig_memory *memory) {
    ig_contents *contents = memory->unused_contents;
    if (contents)
        memory->unused_contents = contents->next_unused;
    else
        contents = malloc(sizeof *contents);
    if (contents) *contents = (ig_contents){.storage = {1, destroy_contents}, .owner = memory};
    return contents;
}

/* NULL if the contents have as many others as they may, or memory runs out. */
static kept_form *find_packed(ig_contents *contents, const ig_packed_form *packing, uint64_t run) {
    kept_form **link = &contents->packed_forms;
    for (int seen = 0; seen < MOST_PACKED_FORMS; seen++, link = &(*link)->next) {
        if (!*link && (*link = calloc(1, sizeof **link))) {
            memcpy((*link)->key, packing->key, sizeof packing->key);
            (*link)->first_run = run;
        }
        if (!*link || !memcmp((*link)->key, packing->key, sizeof packing->key)) return *link;
    }
    return NULL;
}

ig_block *ig_contents_packed(ig_contents *contents, const ig_packed_form *packing, uint64_t run) {
    ig_memory *memory = contents->owner;
    if (!ig_block_is_ours(contents->block)) return NULL;
    kept_form *form = find_packed(contents, packing, run);
    if (!form || form->first_run == run) return NULL;
    size_t bytes = sizeof(ig_packed) + packing->bytes;
    uint64_t total = memory->packed_bytes + bytes;
    if (!form->block && total <= MOST_PACKED_BYTES && total <= memory->limit / PACKED_SHARE &&
        (form->block = new_block(memory, bytes, IG_LASTING))) {
        ((ig_packed *)form->block->memory)->is_ready = false;
        DL_PREPEND2(memory->packed_forms, form, newer, older);
        memory->packed_bytes = total;
    }
    return ig_block_hold(form->block);
}

void ig_memory_trim(ig_memory *memory) {
    while (memory->packed_forms) drop_packed(memory, memory->packed_forms);
    while (memory->spares) give_back_oldest(memory);
    while (memory->unused_contents) {
        ig_contents *contents = memory->unused_contents;
        memory->unused_contents = contents->next_unused;
        free(contents);
    }
    memory->needed.peak = memory->needed.live;
}
