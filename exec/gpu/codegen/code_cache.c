#include "exec/gpu/codegen/code_cache.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "graph/core/hash.h"

enum {
    SPECIAL_CODES = 3, /* of one template, before every number becomes a parameter */
    MOST_CODES = 1024,
    MOST_BYTES = 16 << 20,
};

/* The codes of one template. */
typedef struct ig_code_family {
    UT_hash_handle hh;
    struct ig_code_family *prev, *next; /* from `oldest`, in order of use */
    ig_code *codes;                     /* the newest first */
    int number_count, generations;
    size_t length;
    char text[];
} family;

static size_t code_bytes(const family *owner) {
    return sizeof(ig_code) + (size_t)owner->number_count * sizeof(ig_number);
}

static void drop_idle_codes(ig_code_cache *cache, family *owner, bool held_too) {
    for (ig_code **link = &owner->codes; *link;) {
        ig_code *code = *link;
        if (code->holders && !held_too) {
            link = &code->next;
            continue;
        }
        *link = code->next;
        if (code->compiled) cache->unload(cache->owner, code->compiled);
        cache->bytes -= code_bytes(owner);
        cache->code_count--;
        free(code);
    }
}

static bool is_full(const ig_code_cache *cache) {
    return cache->code_count > MOST_CODES || cache->bytes > MOST_BYTES;
}

/* Drops codes, the least recently used first: idle ones while the cache is full, or else all. */
static void shrink(ig_code_cache *cache, bool all) {
    family *victim, *next;
    DL_FOREACH_SAFE(cache->oldest, victim, next) {
        if (!all && !is_full(cache)) return;
        drop_idle_codes(cache, victim, all);
        if (victim->codes || !cache->families) continue;
        DL_DELETE(cache->oldest, victim);
        HASH_DEL(cache->families, victim);
        cache->bytes -= victim->length;
        free(victim);
    }
}

void ig_code_cache_free(ig_code_cache *cache) { shrink(cache, true); }

static family *family_of(ig_code_cache *cache, const ig_template *source) {
    const ig_text *text = &source->text;
    family *found = NULL;
    HASH_FIND(hh, cache->families, text->data, (unsigned)text->length, found);
    if (found) {
        assert(found->number_count == source->number_count);
        DL_DELETE(cache->oldest, found);
        DL_APPEND(cache->oldest, found);
        return found;
    }
    found = malloc(sizeof *found + text->length);
    if (!found) return NULL;
    *found = (family){.number_count = source->number_count, .length = text->length};
    memcpy(found->text, text->data, text->length);
    HASH_ADD_KEYPTR(hh, cache->families, found->text, (unsigned)found->length, found);
    if (!found->hh.tbl) {
        free(found);
        return NULL;
    }
    DL_APPEND(cache->oldest, found);
    cache->bytes += found->length;
    return found;
}

static bool can_run(const ig_code *code, const ig_template *source) {
    for (int i = 0; i < source->number_count; i++)
        if (!code->numbers[i].unstable && code->numbers[i].value != source->numbers[i].value)
            return false;
    return true;
}

static void make_parameter(ig_code *code, int number, int room) {
    if (code->numbers[number].unstable || code->parameter_count >= room) return;
    code->numbers[number].unstable = true;
    code->parameter_count++;
}

static ig_code *specialise(family *owner, const ig_template *source, int room) {
    ig_code *code = malloc(code_bytes(owner));
    if (!code) return NULL;
    const ig_code *last = owner->codes;
    *code = (ig_code){.family = owner, .next = owner->codes};
    for (int i = 0; i < owner->number_count; i++) {
        ig_number number = source->numbers[i];
        code->numbers[i] = (ig_number){number.value, false};
        bool varies = last && (last->numbers[i].unstable || last->numbers[i].value != number.value);
        if (number.unstable || varies) make_parameter(code, i, room);
    }
    if (owner->generations < SPECIAL_CODES)
        owner->generations++;
    else
        for (int i = 0; i < owner->number_count; i++) make_parameter(code, i, room);
    owner->codes = code;
    return code;
}

ig_code *ig_code_acquire(ig_code_cache *cache, const ig_template *source, int room) {
    family *owner = source->text.failed ? NULL : family_of(cache, source);
    if (!owner) return NULL;
    ig_code *best = NULL; /* the oldest that fits has the most literals */
    for (ig_code *code = owner->codes; code; code = code->next)
        if (can_run(code, source)) best = code;
    if (!best) {
        best = specialise(owner, source, room);
        if (!best) return NULL;
        cache->bytes += code_bytes(owner);
        cache->code_count++;
    }
    best->holders++;
    shrink(cache, false);
    return best;
}

void ig_code_release(ig_code *code) { code->holders--; }

void ig_code_arguments(const ig_code *code, const ig_template *source, int64_t *arguments) {
    for (int i = 0; i < source->number_count; i++)
        if (code->numbers[i].unstable) *arguments++ = source->numbers[i].value;
}

void ig_code_print(const ig_code *code, ig_text *text) {
    ig_text_print(text, "#define IG_PARAMETER_COUNT %d\n", code->parameter_count);
    for (int i = 0, parameter = 0; i < code->family->number_count; i++) {
        int64_t value = code->numbers[i].value;
        if (code->numbers[i].unstable)
            ig_text_print(text, "#define n%d IG_PARAMETER(%d)\n", i, parameter++);
        else if (value == INT64_MIN)
            ig_text_print(text, "#define n%d ((i64)0x8000000000000000UL)\n", i);
        else
            ig_text_print(text, "#define n%d ((i64)%" PRId64 ")\n", i, value);
    }
    ig_text_append(text, code->family->text, code->family->length);
}
