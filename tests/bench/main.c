/* Times Ingot, and prints the JSON lines of peers.py: see README.md. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/applications/catalog.h"
#include "tests/bench/timing.h"
#include "tests/support/tool.h"

static const char usage[] = "usage: bench [--device D] [--sizes 12,18,24] [--only A,B] "
                            "[--seconds 0.3] [--warm-up 0.6] [--applications] [--captured] "
                            "[--chains] [--floats[=TEXT]] [--list | --serve]";

enum { MAX_CHOSEN = 128 };

typedef struct selection {
    int sizes[MAX_CHOSEN];
    const workload *loads[MAX_CHOSEN];
    size_t size_count, load_count;
} selection;

static void choose_workloads(selection *chosen, char *list) {
    chosen->load_count = 0;
    for (const char *item; (item = strsep(&list, ","));) {
        const workload *load = find_workload(item);
        if (!load) die(EXIT_USAGE, "no workload is named '%s': see README.md", item);
        if (chosen->load_count == MAX_CHOSEN) die(EXIT_USAGE, "too many workloads");
        chosen->loads[chosen->load_count++] = load;
    }
}

static void choose_applications(selection *chosen) {
    const workload *load;
    for (chosen->load_count = 0; (load = application_at(chosen->load_count, NULL));)
        chosen->loads[chosen->load_count++] = load;
}

typedef struct mode {
    bool (*on_workload)(const workload *load, int size, const timing_options *options);
    task_action *on_task;
} mode;

static bool list_workload(const workload *load, int size, const timing_options *options) {
    (void)options;
    return printf("%s %d\n", load->name, size) > 0;
}

static bool list_task(task *work, const timing_options *options) {
    (void)options;
    return puts(work->name) >= 0;
}

static bool for_selection(const selection *chosen, mode act, const timing_options *options) {
    bool passed = true;
    size_t load_count = chosen->load_count ? chosen->load_count : workload_count;
    for (size_t size = 0; size < chosen->size_count; size++)
        for (size_t i = 0; i < load_count; i++)
            passed &= act.on_workload(chosen->load_count ? chosen->loads[i] : &workloads[i],
                                      chosen->sizes[size], options);
    return passed;
}

int main(int argc, char **argv) {
    static const struct option known[] = {{"device", required_argument, NULL, 'd'},
                                          {"sizes", required_argument, NULL, 'z'},
                                          {"only", required_argument, NULL, 'o'},
                                          {"seconds", required_argument, NULL, 's'},
                                          {"warm-up", required_argument, NULL, 'w'},
                                          {"chains", no_argument, NULL, 'c'},
                                          {"captured", no_argument, NULL, 'f'},
                                          {"floats", optional_argument, NULL, 'r'},
                                          {"applications", no_argument, NULL, 'a'},
                                          {"list", no_argument, NULL, 'l'},
                                          {"serve", no_argument, NULL, 'v'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    timing_options options = {.seconds = 0.3, .warm_up = -1};
    selection chosen = {.sizes = {12, 18, 24}, .size_count = 3};
    mode act = {time_workload, time_task};
    bool chains = false;
    const char *floats = NULL;
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 'd': options.device = optarg; break;
        case 'z': chosen.size_count = parse_sizes(optarg, chosen.sizes, MAX_CHOSEN); break;
        case 'o': choose_workloads(&chosen, optarg); break;
        case 's': options.seconds = option_seconds("--seconds", optarg); break;
        case 'w': options.warm_up = option_seconds("--warm-up", optarg); break;
        case 'f': options.captured = true; break;
        case 'a': choose_applications(&chosen); break;
        case 'c': chains = true; break;
        case 'r': floats = optarg ? optarg : ""; break;
        case 'l': act = (mode){list_workload, list_task}; break;
        case 'v': act = (mode){serve_workload, serve_task}; break;
        case 'h': return puts(usage) < 0;
        default: die(EXIT_USAGE, "%s", usage);
        }
    }
    if (optind != argc) die(EXIT_USAGE, "%s", usage);
    if (options.warm_up < 0) options.warm_up = 2 * options.seconds;

    /* The drivers have disk caches of their own, which would flatter `first_us`. */
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    setenv("POCL_KERNEL_CACHE", "0", 1);
    /* Each figure has a context of its own. This one keeps the driver loaded between them. */
    ig_context *keeper;
    open_device(options.device, &keeper);
    bool passed = floats   ? for_floats(floats, act.on_task, &options)
                  : chains ? time_chains(&options)
                           : for_selection(&chosen, act, &options);
    ig_context_free(keeper);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
