/* Runs .cases files: see tests/cases/README.md. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/script.h"
#include "tests/conformance/tokens.h"
#include "tests/support/tool.h"
#include "tests/support/workers.h"

static const char usage[] =
    "usage: conformance [--device D] [--jobs N] [--only NAME] [--every N] [--small-stack] FILE...";

typedef struct test_case {
    const char *file;
    char *name;         /* NULL if its first line is not `case NAME` */
    size_t line_number; /* of its first line */
    char **lines;       /* the lines after that */
    size_t line_count;
} test_case;

typedef struct suite {
    test_case *cases;
    size_t count;
    const char *only;
    size_t every, seen;
} suite;

/* Starts the case that `header` opens. Returns NULL if the options leave it out. */
static test_case *add_case(suite *all, const char *file, size_t line_number, token_list header) {
    const char *name =
        header.count == 2 && strcmp(header.items[0], "case") == 0 ? header.items[1] : NULL;
    if (all->only && (!name || strcmp(name, all->only) != 0)) return NULL;
    if (all->seen++ % all->every != 0) return NULL;
    all->cases = resize(all->cases, all->count + 1, sizeof *all->cases);
    all->cases[all->count] = (test_case){file, name ? copy_text(name) : NULL, line_number, NULL, 0};
    return &all->cases[all->count++];
}

static void load(suite *all, const char *file) {
    FILE *stream = fopen(file, "r");
    if (!stream) die(EXIT_USAGE, "cannot open %s: %s", file, strerror(errno));
    test_case *current = NULL;
    bool in_preamble = true;
    char *line = NULL;
    size_t capacity = 0, number = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stream)) >= 0;) {
        if (strlen(line) != (size_t)length) die(EXIT_USAGE, "%s is not a text file", file);
        number++;
        token_list tokens = split_line(line);
        if (tokens.count && (in_preamble || strcmp(tokens.items[0], "case") == 0)) {
            current = add_case(all, file, number, tokens);
            in_preamble = false;
        } else if (current) {
            current->lines = resize(current->lines, current->line_count + 1, sizeof(char *));
            current->lines[current->line_count++] = copy_text(line);
        }
        free(tokens.items);
    }
    if (ferror(stream)) die(EXIT_USAGE, "cannot read %s: %s", file, strerror(errno));
    free(line);
    fclose(stream);
}

static void free_suite(suite *all) {
    for (test_case *one = all->cases; one < all->cases + all->count; one++) {
        for (size_t i = 0; i < one->line_count; i++) free(one->lines[i]);
        free(one->lines);
        free(one->name);
    }
    free(all->cases);
}

static bool run_case(void *user, size_t task, ig_context *context, ig_device *device) {
    const test_case *one = &((const suite *)user)->cases[task];
    if (!one->name) {
        printf("FAIL (%s:%zu): a case starts with `case NAME`\n", one->file, one->line_number);
        return false;
    }
    script runner = {.context = context, .device = device};
    size_t done = 0;
    while (done < one->line_count && script_run(&runner, one->lines[done])) done++;
    if (done < one->line_count) {
        int length = (int)strcspn(one->lines[done], "\r\n");
        printf("FAIL %s (%s:%zu): %.*s%s\n     %s\n", one->name, one->file,
               one->line_number + done + 1, length > 80 ? 80 : length, one->lines[done],
               length > 80 ? "..." : "", runner.failure);
        fflush(stdout);
    }
    bool unended = done == one->line_count && runner.loop;
    if (unended)
        printf("FAIL %s (%s:%zu): its loop has no `end`\n", one->name, one->file, one->line_number);
    script_clear(&runner);
    return done == one->line_count && !unended;
}

static bool report_crash(void *user, size_t task, const char *crash) {
    const test_case *one = &((const suite *)user)->cases[task];
    if (crash)
        printf("FAIL %s (%s:%zu): its worker died: %s\n", one->name, one->file, one->line_number,
               crash);
    return true;
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"jobs", required_argument, NULL, 'j'},
                                            {"only", required_argument, NULL, 'o'},
                                            {"every", required_argument, NULL, 'e'},
                                            {"small-stack", no_argument, NULL, 'k'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static suite all = {.every = 1};
    work plan = {.jobs = usable_cores(), .run = run_case, .failed = report_crash, .user = &all};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'd': plan.device = optarg; break;
        case 'j': plan.jobs = (int)option_number("--jobs", optarg, 1, 1024); break;
        case 'o': all.only = optarg; break;
        case 'e': all.every = (size_t)option_number("--every", optarg, 1, INT_MAX); break;
        case 'k': plan.small_stack = true; break;
        case 'h': return puts(usage) < 0;
        default: die(EXIT_USAGE, "%s", usage);
        }
    }
    if (optind == argc) die(EXIT_USAGE, "%s", usage);
    for (int i = optind; i < argc; i++) load(&all, argv[i]);
    if (all.count == 0 && all.only) die(EXIT_USAGE, "no case is named '%s'", all.only);
    if (all.count == 0) die(EXIT_USAGE, "the files hold no cases");

    plan.task_count = all.count;
    int status = run_work(&plan);
    free_suite(&all);
    return status;
}
