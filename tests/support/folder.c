#include "tests/support/folder.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/support/tool.h"

static int files_removed;

folder make_folder(void) {
    folder made = {"/tmp/ingot-test-XXXXXX"};
    if (!mkdtemp(made.path)) die(EXIT_FAILURE, "cannot make a folder in /tmp");
    return made;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)place;
    files_removed += kind == FTW_F;
    return remove(path);
}

int remove_folder(const folder *self) {
    files_removed = 0;
    if (nftw(self->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS))
        die(EXIT_FAILURE, "cannot remove %s", self->path);
    return files_removed;
}
