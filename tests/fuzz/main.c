/* Compares a device with the reference on seeded random programs. Each failure is shrunk, and
 * printed as an entry for a .cases file. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fuzz/program.h"
#include "tests/support/tool.h"
#include "tests/support/workers.h"

static const char usage[] =
    "usage: fuzz [--device D] [--seed FIRST] [--count N] [--jobs N] [--failures N] [--print]\n"
    "            [--least ELEMENTS] [--most ELEMENTS] [--structured] [--small-stack]";

enum { SECONDS_BEFORE_A_HANG = 120 };

typedef struct campaign {
    const char *device;
    program (*generate)(ig_context *, uint64_t seed, element_bounds);
    bool (*agrees)(const program *, ig_context *, ig_device *, const char *report_name);
    uint64_t first_seed;
    element_bounds elements;
    int64_t failures_left;
    bool print; /* every program, and not only those that fail */
} campaign;

typedef struct case_name {
    char text[32];
} case_name;

static case_name name_for(uint64_t seed) {
    case_name name;
    snprintf(name.text, sizeof name.text, "seed_%" PRIu64, seed);
    return name;
}

static bool run_seed(void *user, size_t task, ig_context *context, ig_device *device) {
    const campaign *self = user;
    uint64_t seed = self->first_seed + task;
    alarm(SECONDS_BEFORE_A_HANG);
    program random = self->generate(context, seed, self->elements);
    bool passed = self->agrees(&random, context, device, self->print ? name_for(seed).text : NULL);
    free_program(&random);
    return passed;
}

/* Runs a program in a process of its own, so that crashes can be shrunk too. Returns its status. */
static int run_apart(const campaign *self, const program *candidate, const char *report_name) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        if (!report_name) close(STDERR_FILENO); /* or a sanitizer reports on each candidate */
        alarm(SECONDS_BEFORE_A_HANG);
        ig_context *context;
        ig_device *device = open_device(self->device, &context);
        bool passed = self->agrees(candidate, context, device, report_name);
        ig_context_free(context);
        fflush(stdout);
        _exit(passed ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        die(EXIT_FAILURE, "cannot run a program: %s", strerror(errno));
    return status;
}

static bool still_fails(const program *candidate, void *user) {
    return run_apart(user, candidate, NULL) != 0;
}

static bool report_failure(void *user, size_t task, const char *crash) {
    campaign *self = user;
    uint64_t seed = self->first_seed + task;
    printf("# FAIL seed %" PRIu64 ": %s\n", seed,
           crash ? crash : "a wrong result, or too much memory");
    fflush(stdout);
    ig_context *context = ig_context_new();
    program failing = self->generate(context, seed, self->elements);
    if (still_fails(&failing, self))
        shrink(&failing, context, still_fails, self);
    else
        puts("# It passes alone, so it depends on timing or on the programs before it.");
    int status = run_apart(self, &failing, name_for(seed).text);
    if (WIFSIGNALED(status)) printf("# %s\n", strsignal(WTERMSIG(status)));
    putchar('\n');
    free_program(&failing);
    ig_context_free(context);
    return --self->failures_left > 0;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'},   {"seed", required_argument, NULL, 's'},
        {"count", required_argument, NULL, 'c'},    {"jobs", required_argument, NULL, 'j'},
        {"failures", required_argument, NULL, 'f'}, {"print", no_argument, NULL, 'p'},
        {"least", required_argument, NULL, 'l'},    {"most", required_argument, NULL, 'm'},
        {"structured", no_argument, NULL, 't'},     {"small-stack", no_argument, NULL, 'k'},
        {"help", no_argument, NULL, 'h'},           {0}};
    campaign self = {
        .generate = generate, .agrees = agrees, .elements = {1, INT32_MAX}, .failures_left = 5};
    work plan = {.task_count = 1000,
                 .jobs = usable_cores(),
                 .run = run_seed,
                 .failed = report_failure,
                 .user = &self};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'd': plan.device = self.device = optarg; break;
        case 's': self.first_seed = (uint64_t)option_number("--seed", optarg, 0, INT64_MAX); break;
        case 'c': plan.task_count = (size_t)option_number("--count", optarg, 1, INT64_MAX); break;
        case 'j': plan.jobs = (int)option_number("--jobs", optarg, 1, 1024); break;
        case 'f': self.failures_left = option_number("--failures", optarg, 1, INT64_MAX); break;
        case 'l': self.elements.least = option_number("--least", optarg, 1, INT32_MAX); break;
        case 'm': self.elements.most = option_number("--most", optarg, 1, INT32_MAX); break;
        case 'p': self.print = true; break;
        case 't':
            self.generate = generate_structured, self.agrees = agrees_in_bounded_memory;
            break;
        case 'k': plan.small_stack = true; break;
        case 'h': return puts(usage) < 0;
        default: die(EXIT_USAGE, "%s", usage);
        }
    }
    if (optind != argc) die(EXIT_USAGE, "%s", usage);
    if (self.print) plan.jobs = 1;
    return run_work(&plan);
}
