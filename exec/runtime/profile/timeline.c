#include "exec/runtime/profile/timeline.h"

#include <inttypes.h>
#include <unistd.h>

#include "exec/system/file.h"

/* A track's number is its role's, then its device's, then its thread's. */
enum { CALLER, QUEUE, WORKER, DEVICE, COMPILER, ROLES };
enum { DEVICES = 100, THREADS = 10000, NAMED_TRACKS = 1024 };

typedef struct writer {
    const ig_profile *profile;
    FILE *stream;
    int process;
    int named[NAMED_TRACKS]; /* by hash; naming a track twice does no harm */
} writer;

void ig_write_timeline_head(FILE *stream) {
    (void)fprintf(stream,
                  "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n"
                  "{\"ph\": \"M\", \"pid\": %d, \"tid\": 1, \"name\": \"process_name\", \"args\": "
                  "{\"name\": \"Ingot\"}}",
                  (int)getpid());
}

static int role_of(const ig_timeline_event *event, const ig_timeline_event *subject) {
    if (event->kind == IG_HELPING) return subject->kind == IG_COMPILING ? COMPILER : WORKER;
    bool is_devices = event->kind == IG_RUNNING || event->kind == IG_LISTING ||
                      event->kind == IG_UPLOADING || event->kind == IG_DOWNLOADING;
    if (is_devices && !event->backend->executor->host_memory) return DEVICE;
    return event->is_queued ? QUEUE : CALLER;
}

static int track_of(writer *self, const ig_timeline_event *event, int role) {
    static const char *const roles[ROLES] = {"caller", " queue", " worker", "", " compiler"};
    int device = 0;
    for (const ig_backend *each = event->backend; role != CALLER && each; each = each->next)
        device++;
    int track = (role * DEVICES + device % DEVICES) * THREADS + event->helper + 1;
    int *named = &self->named[(track + track / THREADS * 37) % NAMED_TRACKS];
    if (*named == track) return track;
    *named = track;
    (void)fprintf(self->stream,
                  ",\n{\"ph\": \"M\", \"pid\": %d, \"tid\": %d, \"name\": \"thread_name\", "
                  "\"args\": {\"name\": \"%s%s",
                  self->process, track, role == CALLER ? "" : event->backend->name, roles[role]);
    if (event->helper) (void)fprintf(self->stream, " %d", event->helper);
    (void)fputs("\"}}", self->stream);
    return track;
}

/* In microseconds, with a point in every locale. */
static void put_time(FILE *stream, const char *key, int64_t nanoseconds) {
    (void)fprintf(stream, ", \"%s\": %" PRId64 ".%03d", key, nanoseconds / 1000,
                  (int)(nanoseconds % 1000));
}

static void put_text(FILE *stream, const char *key, const char *text) {
    if (!text || !*text) return;
    (void)fprintf(stream, ", \"%s\": ", key);
    ig_write_json_string(stream, text);
}

/* A helper's event is described as its `subject`, the activity that it took part in. */
static void put_event(writer *self, const ig_timeline_event *event,
                      const ig_timeline_event *subject) {
    FILE *stream = self->stream;
    const ig_row *row = subject->row;
    const char *label = subject->path ? subject->path->text : "";
    char name[sizeof(ig_printable_text) + sizeof(ig_shown) + 64];
    (void)snprintf(name, sizeof name, "%s%s%s", label, *label ? ": " : "",
                   row ? row->title : ig_activity_text(subject->kind));
    int track = track_of(self, event, role_of(event, subject));
    (void)fprintf(stream, ",\n{\"ph\": \"X\", \"pid\": %d, \"tid\": %d", self->process, track);
    put_time(stream, "ts", event->start - self->profile->start);
    put_time(stream, "dur", event->end - event->start);
    put_text(stream, "name", name);
    put_text(stream, "cat", ig_activity_text(subject->kind));
    (void)fprintf(stream, ", \"args\": {\"device\": \"%s\"", event->backend->name);
    put_text(stream, "label", label);
    if (row) {
        put_text(stream, "kind", row->kind);
        put_text(stream, "tier", row->tier);
        put_text(stream, "calls", row->calls);
    }
    if (subject->bytes) (void)fprintf(stream, ", \"bytes\": %" PRId64, subject->bytes);
    (void)fputs("}}", stream);
}

void ig_write_events(const ig_profile *profile, FILE *stream) {
    writer self = {.profile = profile, .stream = stream, .process = (int)getpid()};
    const ig_timeline_event *events = profile->events;
    size_t count = profile->event_count;
    for (size_t k = 0, subject = 0; k < count; k++) {
        if (subject < k) subject = k;
        while (subject + 1 < count && events[subject].kind == IG_HELPING) subject++;
        put_event(&self, &events[k], &events[subject]);
    }
    if (!profile->has_lost_events) return;
    (void)fprintf(stream,
                  ",\n{\"ph\": \"i\", \"s\": \"g\", \"pid\": %d, \"tid\": 1, \"name\": \"later "
                  "events are left out\"",
                  self.process);
    put_time(stream, "ts", events[count - 1].end - profile->start);
    (void)fputc('}', stream);
}
