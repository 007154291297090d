/* Times each application and its hand-written loop by turns, and fails if their results differ. */
#include <getopt.h>
#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/applications/catalog.h"
#include "tests/bench/samples.h"
#include "tests/support/tool.h"

static const char usage[] = "usage: applications [--device D] [--sizes 18,24] "
                            "[--only NAME,FIELD] [--seconds 0.15] [--check]";

enum { ROUNDS = 3, MAX_SIZES = 9 };
enum { SPIN_MICROSECONDS = 12000 }; /* OpenMP's idle threads were seen to spin for 8 ms */

typedef struct settings {
    const char *device, *only;
    int sizes[MAX_SIZES];
    size_t size_count;
    double seconds; /* for each side of a figure; 0 only checks the results */
} settings;

typedef struct race {
    ig_context *context;
    contest sides;
} race;

static void call_ingot(race *self) {
    ig_scope scope = ig_scope_begin(self->context);
    ig_tensor *result = self->sides.load->record(self->sides.inputs);
    if (ig_eval(&result, 1) != IG_OK) die(EXIT_FAILURE, "%s", ig_error_message());
    ig_scope_end(scope);
}

static void call_loop(race *self) { self->sides.load->loop(&self->sides.operands); }

/* Linux may wake two of OpenMP's threads on one core, where each spins through the other's time. So
 * for a loop's turn, each is held to one of the `usable` cores. */
static void pin_threads(const cpu_set_t *usable) {
    atomic_int next = 0;
#pragma omp parallel
    {
        int core = -1;
        for (int left = next++ % CPU_COUNT(usable); left >= 0;)
            left -= CPU_ISSET(++core, usable) != 0;
        cpu_set_t own;
        CPU_ZERO(&own);
        CPU_SET(core, &own);
        sched_setaffinity(0, sizeof own, &own);
    }
}

/* The median call, once the other side's threads have stopped spinning. */
static double take_turn(race *self, void (*call)(race *), double seconds) {
    usleep(SPIN_MICROSECONDS);
    samples times = {0};
    while (times.sum < seconds) {
        int64_t start = nanoseconds();
        call(self);
        add_sample(&times, seconds_since(start));
    }
    return take_median(&times);
}

/* Prints both sides' best turns, and returns the loop's time over Ingot's. */
static double print_times(race *self, double seconds) {
    double ours = INFINITY, loop = INFINITY;
    cpu_set_t usable;
    sched_getaffinity(0, sizeof usable, &usable);
    for (int round = 0; round < ROUNDS; round++) {
        ours = fmin(ours, take_turn(self, call_ingot, seconds / ROUNDS));
        pin_threads(&usable);
        loop = fmin(loop, take_turn(self, call_loop, seconds / ROUNDS));
        sched_setaffinity(0, sizeof usable, &usable);
    }
    printf(" %9.1f | %9.1f | %5.2f |", ours * 1e6, loop * 1e6, loop / ours);
    return loop / ours;
}

/* Adds the logarithm of each ratio to its size's sum, and returns whether the results agree. */
static bool print_row(const workload *load, const settings *chosen, double *logarithms) {
    bool agreed = true;
    printf("| %-18s |", load->name);
    for (size_t k = 0; k < chosen->size_count; k++) {
        race self;
        ig_device *device = open_device(chosen->device, &self.context);
        agreed &= open_contest(&self.sides, load, chosen->sizes[k], device);
        if (chosen->seconds > 0) logarithms[k] += log(print_times(&self, chosen->seconds));
        close_contest(&self.sides);
        ig_context_free(self.context);
    }
    puts(agreed ? "" : " the results differ");
    fflush(stdout);
    return agreed;
}

static bool is_listed(const char *name, const char *list) {
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (length == strlen(name) && strncmp(list, name, length) == 0) return true;
    }
    return false;
}

static bool print_table(const settings *chosen) {
    size_t timed = chosen->seconds > 0 ? chosen->size_count : 0, rows = 0;
    printf("| %-18s |", "application");
    for (size_t k = 0; k < timed; k++) printf("  2^%d: us |   loop us | ratio |", chosen->sizes[k]);
    printf("\n| --- |");
    for (size_t k = 0; k < timed; k++) printf(" ---: | ---: | ---: |");
    putchar('\n');

    bool agreed = true;
    double logarithms[MAX_SIZES] = {0};
    const char *field;
    const workload *load;
    for (size_t i = 0; (load = application_at(i, &field)); i++) {
        if (chosen->only && !is_listed(load->name, chosen->only) && !is_listed(field, chosen->only))
            continue;
        agreed &= print_row(load, chosen, logarithms);
        rows++;
    }
    if (!rows) die(EXIT_USAGE, "no application or field is named in '%s'", chosen->only);
    if (!timed) return agreed;
    printf("| %-18s |", "geometric mean");
    for (size_t k = 0; k < timed; k++)
        printf(" %9s | %9s | %5.2f |", "", "", exp(logarithms[k] / (double)rows));
    putchar('\n');
    return agreed;
}

int main(int argc, char **argv) {
    static const struct option known[] = {{"device", required_argument, NULL, 'd'},
                                          {"sizes", required_argument, NULL, 'z'},
                                          {"only", required_argument, NULL, 'o'},
                                          {"seconds", required_argument, NULL, 's'},
                                          {"check", no_argument, NULL, 'c'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    settings chosen = {.sizes = {18, 24}, .size_count = 2, .seconds = 0.15};
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 'd': chosen.device = optarg; break;
        case 'z': chosen.size_count = parse_sizes(optarg, chosen.sizes, MAX_SIZES); break;
        case 'o': chosen.only = optarg; break;
        case 's': chosen.seconds = option_seconds("--seconds", optarg); break;
        case 'c': chosen.seconds = 0; break;
        case 'h': return puts(usage) < 0;
        default: die(EXIT_USAGE, "%s", usage);
        }
    }
    if (optind != argc) die(EXIT_USAGE, "%s", usage);
    return print_table(&chosen) ? EXIT_SUCCESS : EXIT_FAILURE;
}
