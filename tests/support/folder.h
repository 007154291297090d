/* Temporary folders. A failure ends the program. */
#ifndef INGOT_TESTS_SUPPORT_FOLDER_H
#define INGOT_TESTS_SUPPORT_FOLDER_H

typedef struct folder {
    char path[32];
} folder;

folder make_folder(void);
/* Removes it with all that it holds, and returns how many files that was. */
int remove_folder(const folder *self);

#endif
