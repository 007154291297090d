/* Checks that the members of each family agree, and times them by turns: see README.md. */
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "tests/bench/samples.h"
#include "tests/bench/spellings/families.h"
#include "tests/support/noise.h"
#include "tests/support/tool.h"

static const char usage[] = "usage: spellings [--device D] [--only A,B] [--height 1000] "
                            "[--seconds 0.02] [--check | --kernels]";

enum { MOST_MEMBERS = 12, ROUNDS = 5, HEIGHT_UNIT = 8 };

typedef struct options {
    const char *device, *only;
    int64_t height;
    double seconds; /* spent on each member */
    enum { TIME, CHECK, KERNELS } action;
} options;

bool spelt(member *m, const char *name) {
    if (m->spellings_passed++ != m->number) return false;
    m->name = name;
    return true;
}

ig_tensor *stored(member *m, ig_tensor *x) {
    if (m->kept_count == MOST_KEPT) die(EXIT_FAILURE, "a family has too many inputs");
    ig_tensor **kept = &m->kept[m->kept_count++];
    if (!*kept && ig_eval(&x, 1) == IG_OK) *kept = ig_retain(x);
    return *kept;
}

ig_tensor *input(member *m, ig_dtype dtype, ig_dims shape, uint64_t modulus) {
    if (m->kept[m->kept_count]) return stored(m, NULL);
    /* Floats are whole numbers, so that their sums are the same in any order. */
    ig_dtype drawn = dtype == IG_F32 ? IG_I32 : dtype;
    ig_tensor *x = noise_tensor(m->device, drawn, shape, (uint64_t)m->kept_count + 1, modulus);
    return stored(m, drawn == dtype ? x : ig_cast(x, dtype));
}

ig_tensor *table(member *m, ig_dtype dtype, ig_dims shape, const int32_t *values) {
    if (m->kept[m->kept_count]) return stored(m, NULL);
    size_t count = 1;
    for (int dim = 0; dim < shape.rank; dim++) count *= (size_t)shape.values[dim];
    ig_tensor *wide = ig_from_data(m->device, IG_I32, shape, values, count * sizeof *values);
    if (dtype == IG_I32) return stored(m, wide);
    size_t size;
    const void *bytes = ig_data(ig_cast(wide, dtype), dtype, &size);
    return stored(m, ig_from_data(m->device, dtype, shape, bytes, size));
}

static ig_tensor *record(const family *own, member *m) {
    m->spellings_passed = m->kept_count = 0;
    ig_tensor *result = own->record(m);
    if (ig_error_status() != IG_OK)
        die(EXIT_FAILURE, "%s, member %d: %s", own->name, m->number, ig_error_message());
    return result;
}

/* False if the family has no such member. Otherwise sets a hash of its result's dtype and bytes. */
static bool open_member(const family *own, member *m, ig_context *context, uint64_t *digest) {
    if (own->sizes[0] && (m->number == MOST_SIZES || !own->sizes[m->number])) return false;
    m->size = own->sizes[0] ? own->sizes[m->number] : 0;
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *result = record(own, m);
    size_t size;
    const void *bytes = result ? ig_data(result, ig_dtype_of(result), &size) : NULL;
    if (result && !bytes) die(EXIT_FAILURE, "%s: %s", own->name, ig_error_message());
    if (result) *digest = XXH64(bytes, size, ig_dtype_of(result));
    ig_scope_end(scope);
    return result;
}

static member new_member(ig_device *device, int number, const options *given) {
    return (member){.device = device,
                    .height = given->height,
                    .count = given->height * WIDTH,
                    .work = 1,
                    .number = number};
}

static void print_name(const member *m) {
    if (m->size)
        printf("%" PRId64, m->size);
    else
        printf("%s", m->name);
}

/* Spellings must agree with the first. Sizes cannot, so a check compares them with `reference`. */
static bool agrees(const family *own, const member *m, ig_context *context, const options *given,
                   const uint64_t *digests) {
    uint64_t expected = digests[m->size ? m->number : 0];
    if (m->size && given->action == CHECK) {
        member plain = new_member(ig_device_get(context, "reference"), m->number, given);
        open_member(own, &plain, context, &expected);
    }
    if (digests[m->number] == expected) return true;
    printf("%s: the result differs for ", own->name);
    print_name(m);
    putchar('\n');
    return false;
}

static void print_kernels(const family *own, member *m, ig_context *context) {
    ig_scope scope = ig_scope_begin(context);
    ig_tensor *result = record(own, m);
    printf("== %s ", own->name);
    print_name(m);
    putchar('\n');
    if (ig_write_kernels(&result, 1, stdout) != IG_OK) die(EXIT_FAILURE, "%s", ig_error_message());
    ig_scope_end(scope);
}

/* The median of the calls that fill that time. Each records, evaluates and frees the member. */
static double time_turn(const family *own, member *m, ig_context *context, double seconds) {
    samples times = {0};
    while (times.sum < seconds) {
        int64_t start = nanoseconds();
        ig_scope scope = ig_scope_begin(context);
        ig_tensor *result = record(own, m);
        if (ig_eval(&result, 1) != IG_OK) die(EXIT_FAILURE, "%s", ig_error_message());
        ig_scope_end(scope);
        add_sample(&times, seconds_since(start));
    }
    return take_median(&times);
}

/* Prints the family's row, and returns its slowest time over its fastest. */
static double time_members(const family *own, member *members, int count, ig_context *context,
                           const options *given) {
    double times[MOST_MEMBERS], fastest = INFINITY, slowest = 0;
    for (int round = 0; round < ROUNDS; round++)
        for (int k = 0; k < count; k++) {
            double time = time_turn(own, &members[k], context, given->seconds / ROUNDS);
            time *= (double)members[0].work / (double)members[k].work;
            times[k] = round ? fmin(times[k], time) : time;
        }
    for (int k = 0; k < count; k++) {
        fastest = fmin(fastest, times[k]);
        slowest = fmax(slowest, times[k]);
    }
    printf("%-18s %6.2f ", own->name, slowest / fastest);
    for (int k = 0; k < count; k++) {
        printf(k ? ", " : " ");
        print_name(&members[k]);
        printf(": %.0f", times[k] * 1e6);
    }
    putchar('\n');
    fflush(stdout);
    return slowest / fastest;
}

typedef struct summary {
    int count;
    double logarithms, worst;
    const char *worst_name;
    bool differs;
} summary;

static void run_family(const family *own, const options *given, summary *all) {
    ig_context *context;
    ig_device *device = open_device(given->device, &context);
    member members[MOST_MEMBERS];
    uint64_t digests[MOST_MEMBERS] = {0};
    int count = 0;
    for (; count < MOST_MEMBERS; count++) {
        members[count] = new_member(device, count, given);
        if (!open_member(own, &members[count], context, &digests[count])) break;
        all->differs |= !agrees(own, &members[count], context, given, digests);
        if (given->action == KERNELS) print_kernels(own, &members[count], context);
    }
    if (count < 2 || count == MOST_MEMBERS)
        die(EXIT_FAILURE, "%s needs from 2 to %d members", own->name, MOST_MEMBERS - 1);
    double ratio = given->action == TIME ? time_members(own, members, count, context, given) : 1;
    all->count++;
    all->logarithms += log(ratio);
    if (ratio > all->worst) all->worst = ratio, all->worst_name = own->name;
    ig_context_free(context);
}

/* Whether the name starts with one of the texts in a list, or there is no list. */
static bool is_chosen(const char *name, const char *list) {
    for (const char *text = list; text; text = strchr(text, ',') ? strchr(text, ',') + 1 : NULL)
        if (!strncmp(name, text, strcspn(text, ","))) return true;
    return !list;
}

static options parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"device", required_argument, NULL, 'd'}, {"only", required_argument, NULL, 'o'},
        {"height", required_argument, NULL, 'z'}, {"seconds", required_argument, NULL, 's'},
        {"check", no_argument, NULL, 'c'},        {"kernels", no_argument, NULL, 'k'},
        {"help", no_argument, NULL, 'h'},         {0}};
    options given = {.height = 1000, .seconds = 0.02};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 'd': given.device = optarg; break;
        case 'o': given.only = optarg; break;
        case 'z': given.height = option_number("--height", optarg, 2 * HEIGHT_UNIT, 1 << 16); break;
        case 's': given.seconds = option_seconds("--seconds", optarg); break;
        case 'c': given.action = CHECK; break;
        case 'k': given.action = KERNELS; break;
        case 'h': exit(puts(usage) < 0);
        default: die(EXIT_USAGE, "%s", usage);
        }
    }
    if (optind != argc) die(EXIT_USAGE, "%s", usage);
    if (given.seconds <= 0) die(EXIT_USAGE, "--seconds must be above 0");
    if (given.height % HEIGHT_UNIT) die(EXIT_USAGE, "--height takes multiples of %d", HEIGHT_UNIT);
    return given;
}

int main(int argc, char **argv) {
    static const family *const lists[] = {arithmetic_families, shape_families, reduction_families,
                                          size_families};
    options given = parse_options(argc, argv);
    summary all = {0};
    if (given.action == TIME) printf("%-18s %6s  %s\n", "family", "ratio", "microseconds");
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (const family *own = lists[list]; own->name; own++)
            if (is_chosen(own->name, given.only)) run_family(own, &given, &all);
    if (!all.count) die(EXIT_USAGE, "no family's name starts with any of '%s'", given.only);
    if (given.action == TIME)
        printf("slowest over fastest in %d families: geometric mean %.2f, worst %.2f (%s)\n",
               all.count, exp(all.logarithms / all.count), all.worst, all.worst_name);
    return all.differs ? EXIT_FAILURE : EXIT_SUCCESS;
}
