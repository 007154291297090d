#include "tests/support/workers.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/tool.h"

typedef enum stage { OPENING, RUNNING, REJECTED, CLOSING } stage;

typedef struct worker {
    pid_t process;
    volatile stage stage;
    volatile size_t task; /* while RUNNING or REJECTED */
} worker;

/* Mapped into every process. */
typedef struct board {
    atomic_size_t next_task, passed;
    worker workers[];
} board;

typedef struct shift {
    const work *plan;
    board *shared;
    worker *self;
} shift;

static void serve(void *argument) {
    const shift *own = argument;
    const work *plan = own->plan;
    board *shared = own->shared;
    worker *self = own->self;
    ig_context *context;
    ig_device *device = open_device(plan->device, &context);
    while ((self->task = atomic_fetch_add(&shared->next_task, 1)) < plan->task_count) {
        self->stage = RUNNING;
        if (!plan->run(plan->user, self->task, context, device)) {
            self->stage = REJECTED;
            break;
        }
        atomic_fetch_add(&shared->passed, 1);
    }
    if (self->stage != REJECTED) self->stage = CLOSING;
    ig_context_free(context);
}

static void start(const work *plan, board *shared, worker *self) {
    self->stage = OPENING;
    fflush(NULL);
    pid_t process = fork();
    if (process < 0) die(EXIT_FAILURE, "cannot start a worker: %s", strerror(errno));
    if (process == 0) {
        shift own = {plan, shared, self};
        if (plan->small_stack)
            run_on_small_stack(serve, &own);
        else
            serve(&own);
        exit(EXIT_SUCCESS);
    }
    self->process = process;
}

/* Waits for any worker. `ending` becomes "" if it left in good order. */
static worker *wait_for_one(board *shared, int jobs, int *status, char ending[static 64]) {
    for (;;) {
        pid_t process = wait(status);
        if (process < 0) die(EXIT_FAILURE, "lost a worker: %s", strerror(errno));
        *ending = '\0';
        if (WIFSIGNALED(*status))
            snprintf(ending, 64, "%s", strsignal(WTERMSIG(*status)));
        else if (*status)
            snprintf(ending, 64, "exit status %d", WEXITSTATUS(*status));
        for (int job = 0; job < jobs; job++)
            if (shared->workers[job].process == process) return &shared->workers[job];
    }
}

/* Opens the device in a worker with no tasks, so that an absent one is
 * reported once. The caller's process never touches it: GPU drivers do not survive a fork. */
static int probe_device(const work *plan, board *shared) {
    work nothing = {.device = plan->device};
    int status;
    char ending[64];
    start(&nothing, shared, shared->workers);
    wait_for_one(shared, 1, &status, ending);
    atomic_store(&shared->next_task, 0);
    if (shared->workers->stage != OPENING) return EXIT_SUCCESS;
    if (WIFSIGNALED(status)) die(EXIT_FAILURE, "opening the device crashed: %s", ending);
    return WEXITSTATUS(status);
}

/* Returns the number of failures. */
static size_t supervise(const work *plan, board *shared, int jobs) {
    size_t failures = 0;
    for (int job = 0; job < jobs; job++) start(plan, shared, &shared->workers[job]);
    for (int alive = jobs; alive;) {
        int status;
        char ending[64];
        worker *ended = wait_for_one(shared, jobs, &status, ending);
        bool in_task = ended->stage == RUNNING || ended->stage == REJECTED;
        if (in_task) {
            const char *crash = *ending ? ending : "exit status 0";
            if (!plan->failed(plan->user, ended->task, ended->stage == RUNNING ? crash : NULL))
                atomic_store(&shared->next_task, plan->task_count);
        } else if (*ending) {
            printf("FAIL outside any case: a worker ended with: %s\n", ending);
        }
        failures += in_task || *ending;
        if (in_task && atomic_load(&shared->next_task) < plan->task_count)
            start(plan, shared, ended);
        else
            alive--;
    }
    return failures;
}

int run_work(const work *plan) {
    int jobs = (size_t)plan->jobs < plan->task_count ? plan->jobs : (int)plan->task_count;
    size_t size = sizeof(board) + (size_t)plan->jobs * sizeof(worker);
    board *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) die(EXIT_FAILURE, "cannot share memory: %s", strerror(errno));
    signal(SIGCHLD, SIG_DFL);

    int status = probe_device(plan, shared);
    if (status == EXIT_SUCCESS) {
        size_t failures = supervise(plan, shared, jobs);
        printf("%zu passed, %zu failed\n", atomic_load(&shared->passed), failures);
        status = failures ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    munmap(shared, size);
    return status;
}
